// `replace_file` keeps all that writing in place would keep, or fails and changes nothing.
#include <weft/fs/operations.hpp>
#include <weft/reactor/runtime.hpp>
#include "support/confine.hpp"
#include "support/variants.hpp"

#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

namespace weft::test {
namespace {

std::string attribute_of(const std::filesystem::path& file, const char* name) {
  std::string value(100, '\0');
  const ssize_t size = ::getxattr(file.c_str(), name, value.data(), value.size());
  return size < 0 ? "none" : value.substr(0, static_cast<std::size_t>(size));
}

TEST_CASE("replacing a file follows dangling and chained symbolic links", "[fs]") {
  const scratch_folder folder;
  std::filesystem::create_directory(folder.path() / "inner");
  std::filesystem::create_symlink("inner/second", folder.path() / "first");
  std::filesystem::create_symlink("../target", folder.path() / "inner/second");
  std::filesystem::create_symlink("loop", folder.path() / "loop");
  std::filesystem::create_symlink("nowhere/target", folder.path() / "lost");
  on_plain_runtime([&] {
    for (const char* content : {"made", "replaced"}) {
      EXPECT(fs::replace_file(folder.path() / "first", content));
      EXPECT_EQ(folder.read("target"), content);
    }
    EXPECT_EQ(fs::replace_file(folder.path() / "loop", "").error(),
              std::errc::too_many_symbolic_link_levels);
    EXPECT_EQ(fs::replace_file(folder.path() / "lost", "").error(),
              std::errc::no_such_file_or_directory);
  });
  for (const char* link : {"first", "inner/second", "loop", "lost"}) {
    CHECK(std::filesystem::is_symlink(folder.path() / link));
  }
}

TEST_CASE("replacing a file keeps its extended attributes and access list, and adds none", "[fs]") {
  using namespace std::string_literals;
  constexpr const char* access = "system.posix_acl_access";
  // The owner may read and write, user 1234 may read, and nobody else may do anything.
  const std::string list =
      "\2\0\0\0\1\0\6\0\xff\xff\xff\xff\2\0\4\0\xd2\4\0\0\4\0\0\0\xff\xff\xff\xff"
      "\x10\0\4\0\xff\xff\xff\xff\x20\0\0\0\xff\xff\xff\xff"s;
  const scratch_folder folder;
  folder.write("marked", "old");
  folder.write("plain", "old");
  const auto marked = folder.path() / "marked";
  const auto set = [](const std::filesystem::path& file, const char* name,
                      const std::string& value) {
    return ::setxattr(file.c_str(), name, value.data(), value.size(), 0) == 0;
  };
  NEEDS(set(marked, "user.note", "kept") && set(marked, access, list),
        "extended attributes and access lists");
  on_plain_runtime([&] {
    EXPECT(fs::replace_file(marked, "new"));
    EXPECT(attribute_of(marked, "user.note") == "kept" && attribute_of(marked, access) == list);
    EXPECT(set(folder.path(), "system.posix_acl_default", list));
    EXPECT(fs::replace_file(folder.path() / "plain", "new"));
    EXPECT_EQ(attribute_of(folder.path() / "plain", access), "none");
  });
}

TEST_CASE("replacing a file keeps its owner, group and mode, or fails", "[fs]") {
  const scratch_folder folder;
  folder.write("file", "old");
  const auto file = folder.path() / "file";
  NEEDS(::chown(file.c_str(), 1234, 5678) == 0, "the right to give files away");
  REQUIRE(::chmod(file.c_str(), 06776) == 0);
  on_plain_runtime([&] { EXPECT(fs::replace_file(file, "new")); });
  struct stat kept{};
  REQUIRE(::stat(file.c_str(), &kept) == 0);
  CHECK((kept.st_uid == 1234 && kept.st_gid == 5678 && (kept.st_mode & ALLPERMS) == 06776));

  std::filesystem::permissions(folder.path(), std::filesystem::perms::all);
  check_succeeds([&] {
    drop_root();
    runtime({.cores = 1}).run([&] {
      EXPECT_EQ(fs::replace_file(file, "lost").error().reason,
                "its owner and group cannot be kept");
      EXPECT_EQ(fs::list(folder.path())->size(), 1);
    });
  });
  CHECK(folder.read("file") == "new");
}

TEST_CASE("a file with hard links and a FIFO are not replaced", "[fs]") {
  const scratch_folder folder;
  std::filesystem::permissions(folder.path(), std::filesystem::perms::all);
  check_succeeds([&] {
    drop_root();
    folder.write("linked", "old");
    std::filesystem::create_hard_link(folder.path() / "linked", folder.path() / "other name");
    EXPECT_EQ(::mkfifo((folder.path() / "fifo").c_str(), 0600), 0);
    runtime({.cores = 1}).run([&] {
      const auto refusal = [&](const char* name) {
        return fs::replace_file(folder.path() / name, "new").error();
      };
      EXPECT_EQ(refusal("linked"), std::errc::too_many_links);
      EXPECT_EQ(refusal("fifo"), std::errc::not_supported);
      EXPECT_EQ(refusal("."), std::errc::is_a_directory);
    });
  });
  CHECK(folder.read("linked") == "old");
  CHECK(std::filesystem::is_fifo(folder.path() / "fifo"));
}

TEST_CASE("a read-only file is replaced, and keeps its mode and its attributes", "[fs]") {
  using namespace std::string_literals;
  // The owner and user 1234 may read, and nobody else may do anything.
  const std::string list =
      "\2\0\0\0\1\0\4\0\xff\xff\xff\xff\2\0\4\0\xd2\4\0\0\4\0\0\0\xff\xff\xff\xff"
      "\x10\0\4\0\xff\xff\xff\xff\x20\0\0\0\xff\xff\xff\xff"s;
  const scratch_folder folder;
  const auto file = folder.path() / "file";
  std::filesystem::permissions(folder.path(), std::filesystem::perms::all);
  check_succeeds([&] {
    drop_root();
    folder.write("file", "old");
    // Where the file system has no attributes, the rest is still worth checking.
    ::setxattr(file.c_str(), "user.note", "kept", 4, 0);
    ::setxattr(file.c_str(), "system.posix_acl_access", list.data(), list.size(), 0);
    const std::string note = attribute_of(file, "user.note");
    std::filesystem::permissions(file, std::filesystem::perms(0444));
    runtime({.cores = 1}).run([&] { EXPECT(fs::replace_file(file, "new")); });
    EXPECT_EQ(attribute_of(file, "user.note"), note);
  });
  CHECK(folder.read("file") == "new");
  CHECK(std::filesystem::status(file).permissions() == std::filesystem::perms(0444));
}

}  // namespace
}  // namespace weft::test
