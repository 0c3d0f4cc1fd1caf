// A scheduling group's limit on its file operations.
#include <weft/weft.hpp>
#include "support/faulty_disk.hpp"
#include "support/process.hpp"
#include "support/sockets.hpp"
#include "support/variants.hpp"

#include <mutex>

namespace weft::test {
namespace {

TEST_CASE("a group at its limit waits for the disk, and other groups do not", "[fs]") {
  const scratch_folder folder;
  const faulty_disk disk(folder.path() / "disk");
  run({.settings = {.cores = 2, .backend = backend::epoll}}, [&] {
    const fs::file slow = fs::file::open(folder.path() / "slow", fs::mode::create).value();
    const fs::file other = fs::file::open(folder.path() / "other", fs::mode::create).value();
    const scheduling_group copying("copying", {.most_file_operations = 1});
    disk.set("slow", true);
    auto syncing = spawn({.group = copying}, [&] { return slow.sync().has_value(); });
    poll_until([&] { return disk.is("stalled"); });

    const auto write_briefly = [&] {
      return with_timeout(5ms, [&] { return other.write_at(0, "text"); }).error().code;
    };
    EXPECT_EQ(with_group(copying, write_briefly), std::errc::timed_out);
    EXPECT_EQ(other.status()->size, 0);
    EXPECT(other.write_at(0, "text"));
    auto waiting = spawn({.group = copying}, [&] { return other.write_at(4, "more").has_value(); });
    copying.set_most_file_operations(2);
    EXPECT(waiting.join());
    disk.set("slow", false);
    EXPECT(syncing.join());
  });
}

TEST_CASE("a holder that waits for its turn at the disk goes on when its lock is wanted", "[fs]") {
  const scratch_folder folder;
  const faulty_disk disk(folder.path() / "disk");
  run({.settings = {.cores = 2, .backend = backend::epoll}}, [&] {
    const fs::file slow = fs::file::open(folder.path() / "slow", fs::mode::create).value();
    const fs::file other = fs::file::open(folder.path() / "other", fs::mode::create).value();
    background_group.set_most_file_operations(1);
    disk.set("slow", true);
    const task<> syncing = spawn({.group = background_group}, [&] { EXPECT(slow.sync()); });
    poll_until([&] { return disk.is("stalled"); });
    mutex lock;
    event holds;
    const task<> holder = spawn({.group = background_group}, [&] {
      const std::lock_guard held(lock);
      holds.set();
      EXPECT(other.write_at(0, "text"));
    });
    holds.wait().value();
    sleep_for(2ms).value();
    EXPECT_EQ(other.status()->size, 0);
    const std::lock_guard held(lock);
    EXPECT_EQ(other.status()->size, 4);
    disk.set("slow", false);
    poll_until([&] { return syncing.done(); });
  });
}

TEST_CASE("the background's reads and writes come out whole, in pieces or appended", "[fs]") {
  const scratch_folder folder;
  const std::string bytes = patterned(1'000'003);
  on_main_variants([&] {
    const auto path = folder.path() / "file";
    with_group(background_group, [&] {
      fs::file::open(path, fs::mode::truncate)->write(bytes).value();
      in_parallel(3, [&](unsigned /*index*/) {
        fs::file::open(path, fs::mode::append)->write(bytes).value();
      });
      EXPECT(fs::read_file(path, 5'000'000).value() == bytes + bytes + bytes + bytes);
      fs::file nothing = fs::file::open("/dev/null", fs::mode::update).value();
      EXPECT(nothing.write(bytes) && nothing.write(bytes));
    });
  });
}

}  // namespace
}  // namespace weft::test
