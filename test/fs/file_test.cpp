#include <weft/fs/aligned_buffer.hpp>
#include <weft/fs/file.hpp>
#include <weft/fs/lock_file.hpp>
#include <weft/fs/operations.hpp>
#include <weft/reactor/runtime.hpp>
#include "support/churn.hpp"
#include "support/faulty_disk.hpp"
#include "support/modes.hpp"
#include "support/process.hpp"
#include "support/sockets.hpp"

#include <sys/stat.h>

namespace weft::test {
namespace {

using names = std::vector<std::string>;

TEST_CASE("a file is read and written at offsets and as a stream", "[fs]") {
  const scratch_folder folder;
  on_main_variants([&] {
    const auto path = folder.path() / "file";
    fs::file data = fs::file::open(path, fs::mode::truncate).value();
    const std::string content = patterned(40'000);
    in_parallel(4, [&](unsigned part) {
      data.write_at(part * 10'000UL, std::string_view(content).substr(part * 10'000UL, 10'000))
          .value();
    });
    EXPECT(data.sync() && data.sync_data());
    EXPECT(*fs::read_file(path, 40'000) == content);
    EXPECT_EQ(fs::read_file(path, 39'999).error(), errc::too_long);

    data.truncate(3).value();
    data.write("ab").value();
    data.write("cde").value();
    data.seek(1);
    std::string buffer(3, '?');
    EXPECT_EQ(*data.read(buffer), 3);
    EXPECT_EQ(*data.read(buffer), 1);
    EXPECT_EQ(buffer, "ecd");
    EXPECT_EQ(*data.read_at(99, buffer), 0);
    EXPECT_EQ(data.read_at(~0UL, buffer).error(), std::errc::invalid_argument);

    fs::file::open(path, fs::mode::append)->write("fg").value();
    EXPECT_EQ(*fs::read_file(path, 100), "abcdefg");
    data.allocate(0, 8192).value();
    EXPECT_EQ(data.status()->size, 8192);
    data.close().value();
    EXPECT_EQ(data.write("x").error(), errc::closed);
    EXPECT_EQ(data.truncate(0).error(), errc::closed);
  });
}

TEST_CASE("errors name the operation and the path", "[fs]") {
  const scratch_folder folder;
  folder.write("present", "kept");
  on_main_variants([&] {
    const auto missing = folder.path() / "missing";
    const auto opened = fs::file::open(missing, fs::mode::update);
    const std::string message = "cannot open " + missing.string() + ": No such file or directory";
    EXPECT_EQ(opened.error().message(), message);
    try {
      static_cast<void>(opened.value());
      EXPECT(false);
    } catch (const std::system_error& thrown) {
      EXPECT_EQ(std::string(thrown.what()), message);
    }

    const auto present = folder.path() / "present";
    EXPECT_EQ(fs::file::open(present, fs::mode::create_new).error(), std::errc::file_exists);
    EXPECT_EQ(fs::file::open(present)->write("x").error().path, present.string());
    EXPECT_EQ(fs::remove(present.string() + std::string("\0x", 2)).error(),
              std::errc::invalid_argument);
    EXPECT_EQ(with_timeout(0s, [&] { return fs::remove(present); }).error(), std::errc::timed_out);
    EXPECT_EQ(*fs::read_file(present, 10), "kept");
  });
}

TEST_CASE("directories are made, listed and emptied", "[fs]") {
  const scratch_folder folder;
  on_plain_runtime([&] {
    const auto inner = folder.path() / "a" / "b" / "";
    EXPECT(fs::create_directories(inner) && fs::create_directories(inner));
    EXPECT(fs::stat(inner)->kind == fs::kind::directory);
    for (const char* name : {"z", "y"}) fs::file::open(inner / name, fs::mode::create).value();
    EXPECT_EQ(fs::create_directories(inner / "z").error(), std::errc::file_exists);
    EXPECT(fs::rename(inner / "z", inner / "x") && fs::sync_directory(inner));
    EXPECT(*fs::list(inner) == names{"x", "y"});
    EXPECT_EQ(fs::remove(inner).error(), std::errc::directory_not_empty);
    EXPECT(fs::remove(inner / "x") && fs::remove(inner / "y") && fs::remove(inner));
    EXPECT_EQ(fs::list(inner).error(), std::errc::no_such_file_or_directory);
  });
}

TEST_CASE("replacing a file is all or nothing, durable, and keeps permissions and links", "[fs]") {
  const scratch_folder folder;
  const faulty_disk disk(folder.path() / "control");
  disk.set("recording", true);
  const auto data = folder.path() / "data";
  run({{.cores = 2, .backend = backend::epoll}}, [&] {
    fs::create_directories(data).value();
    fs::replace_file(data / "secret", "old").value();
    std::filesystem::permissions(data / "secret", std::filesystem::perms(0620));
    std::filesystem::create_symlink(data / "secret", folder.path() / "link");
    fs::replace_file(folder.path() / "link", "new").value();
    EXPECT_EQ(fs::stat(data / "secret")->permissions, 0620);

    disk.set("full", true);
    EXPECT_EQ(fs::replace_file(data / "secret", "lost").error(), std::errc::no_space_on_device);
    EXPECT(*fs::list(data) == names{"secret"});
  });
  disk.cut_power(data);
  CHECK(folder.read("data/secret") == "new");
}

TEST_CASE("a lock file has one holder", "[fs]") {
  const scratch_folder folder;
  on_plain_runtime([&] {
    const auto take = [&] { return fs::lock_file::acquire(folder.path() / "lock"); };
    {
      const auto first = take();
      EXPECT(first);
      EXPECT_EQ(take().error(), std::errc::device_or_resource_busy);
    }
    EXPECT(take());
  });
}

TEST_CASE("direct I/O takes aligned buffers, and refuses others", "[fs]") {
  const scratch_folder folder;
  const auto open = [&] {
    folder.write("direct", "short");
    return fs::file::open(folder.path() / "direct", {.mode = fs::mode::update, .direct = true});
  };
  NEEDS(runtime({.cores = 1}).run([&] { return open().error() != std::errc::invalid_argument; }),
        "a file system with direct I/O");
  on_main_variants([&] {
    auto data = open();
    fs::aligned_buffer block(8000, data->alignment());
    EXPECT(block.size() >= 8000 && block.size() % data->alignment() == 0);
    EXPECT_EQ(*data->read_at(0, block.span()), 5);
    patterned(block.size()).copy(block.span().data(), block.size());
    data->write_at(block.size(), block.view()).value();
    fs::aligned_buffer back(block.size(), data->alignment());
    EXPECT_EQ(*data->read_at(block.size(), back.span()), block.size());
    EXPECT(back.view() == block.view());
    EXPECT_EQ(data->write_at(1, block.view()).error(), std::errc::invalid_argument);
    EXPECT_EQ(data->read_at(0, back.span().subspan(1)).error(), std::errc::invalid_argument);
  });
}

#ifdef STATX_DIOALIGN
TEST_CASE("direct I/O is refused where the file system would use the page cache", "[fs]") {
  const scratch_folder folder;
  const faulty_disk disk(folder.path() / "control");
  disk.set("always cached", true);
  on_plain_runtime([&] {
    EXPECT_EQ(
        fs::file::open(folder.path() / "file", {.mode = fs::mode::create, .direct = true}).error(),
        std::errc::invalid_argument);
  });
}
#endif

TEST_CASE("a failed sync stays failed", "[fs]") {
  const scratch_folder folder;
  const faulty_disk disk(folder.path() / "control");
  run({{.cores = 1, .backend = backend::epoll}}, [&] {
    auto data = fs::file::open(folder.path() / "file", fs::mode::create).value();
    disk.set("failing", true);
    EXPECT_EQ(data.sync_data().error(), std::errc::io_error);
    disk.set("failing", false);
    EXPECT_EQ(data.sync().error(), std::errc::io_error);
    EXPECT_EQ(data.write("more").error(), std::errc::io_error);
  });
}

TEST_CASE("slow disk on epoll: the core answers during a sync and a rename", "[fs]") {
  const scratch_folder folder;
  const faulty_disk disk(folder.path() / "control");
  const auto scenario = [&] {
    const auto data = fs::file::open(folder.path() / "file", fs::mode::create).value();
    const auto expect_service_during = [&](const auto& operation) {
      disk.set("stalled", false);
      disk.set("slow", true);
      auto slow = spawn(operation);
      poll_until([&] { return disk.is("stalled"); });
      const test_server server({}, [](net::connection& client) { client.write("served"); });
      EXPECT_EQ(exchange(server.connect(), ""), "served");
      EXPECT(!slow.done());
      disk.set("slow", false);
      EXPECT(slow.join());
    };
    expect_service_during([&] { return data.sync(); });
    expect_service_during([&] { return fs::rename(data.path(), folder.path() / "renamed"); });
  };
  run({{.cores = 1, .backend = backend::epoll}}, scenario);
  for (const steal_mode mode : steal_modes()) {
    run({{.cores = 2, .steal = mode, .backend = backend::epoll}}, scenario);
  }
}

TEST_CASE("cancel loses the race: an interrupted open leaks no descriptor", "[fs]") {
  const int rounds = share_of(100'000 / 8);
  for (const variant& each : each_mode()) {
    run(each, [&] {
      std::atomic<int> opened{0};
      in_parallel(8, [&](unsigned index) {
        churn random(index + 1);
        for (int round = 0; round < rounds; ++round) {
          const auto outcome = random.disturb([] { return fs::file::open("/dev/null"); });
          EXPECT(outcome || interrupted(outcome.error().code));
          opened += outcome ? 1 : 0;
        }
      });
      EXPECT(opened > 0 && opened < 8 * rounds);
    });
  }
}

}  // namespace
}  // namespace weft::test
