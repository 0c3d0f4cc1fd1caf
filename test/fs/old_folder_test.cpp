// written-by-0.2.0/ is a data folder that weft-kv 0.2.0 wrote with --segment-size=4096, compacted
// and closed. Every later version must open it whole, so it is never written again.
#include <weft/fs/file.hpp>
#include "log_support.hpp"
#include "support/confine.hpp"
#include "support/faulty_disk.hpp"
#include "support/redis_client.hpp"
#include "support/variants.hpp"

#include <chrono>
#include <csignal>
#include <filesystem>

namespace weft::test {
namespace {

void expect_old_keys(const std::string& address) {
  using namespace std::string_literals;
  const std::string absent = "$-1\r\n";
  redis_client client(address);
  for (int key = 0; key < 100; ++key) {
    const std::string value = fmt::format("{:.<120}", fmt::format("{} in round 3", key));
    EXPECT_EQ(client({"GET", fmt::format("key:{}", key)}), key % 10 == 0 ? absent : bulk(value));
  }
  EXPECT_EQ(client({"GET", "\0binary\r\n\xff"s}), bulk("\0\1\2\xff"s));
  EXPECT_EQ(client({"GET", "empty"}), bulk(""));
  EXPECT_EQ(client({"GET", "expired"}), absent);
  EXPECT_EQ(client({"GET", "persisted"}), bulk("for good"));
  EXPECT_EQ(client({"TTL", "persisted"}), ":-1\r\n");
  EXPECT_EQ(client({"GET", "last:a"}), bulk("1"));
  EXPECT_EQ(client({"GET", "last:b"}), bulk("2"));
  for (const char* key : {"timed", "retimed"}) {
    constexpr long year_2200 = 7'258'118'400;
    const long left = std::stol(client({"TTL", key}).substr(1));
    const long today = std::chrono::system_clock::to_time_t(std::chrono::system_clock::now());
    EXPECT(std::abs(today + left - year_2200) < 1000);
    EXPECT_EQ(client({"GET", key}), bulk("until 2200"));
  }
  poll_until([&] { return client({"DBSIZE"}) == ":97\r\n"; });
}

TEST_CASE("weft-kv opens a folder that 0.2.0 wrote, whole", "[fs]") {
  const scratch_folder folder;
  const auto data = folder.path() / "log";
  restore(data, old_folder());
  for (const int ending_signal : {SIGKILL, SIGTERM, SIGTERM}) {
    kv_server server({"--dir", data});
    on_plain_runtime([&] { expect_old_keys(server.address); });
    server.child.stop(ending_signal);
  }
}

TEST_CASE("a folder of 0.2.0 is whole after a crash at every step of its migration", "[fs]") {
  const scratch_folder folder;
  const faulty_disk disk(folder.path() / "control");
  const auto data = folder.path() / "log";
  disk.set("recording", true);
  restore(data, old_folder());
  const records whole = records_in(data);

  folder_image torn = old_folder();
  torn.at("0000000000000017.log") += "the start of a frame";
  for (const folder_image& start : {old_folder(), torn}) {
    // Round 0 only kills, round 1 loses all that was not synced, and round 2 loses a part of it.
    for (int round = 0; round < 3; ++round) {
      int step = 0;
      for (bool killed = true; killed;) {
        ++step;
        INFO("step " << step << ", round " << round);
        restore(data, start);
        disk.assume_synced(data);
        killed = is_killed_at(step, [&] { opened_log(folder).log.value(); });
        if (round > 0) disk.cut_power(data, round == 1 ? 0 : static_cast<unsigned>(step));
        REQUIRE(records_in(data) == whole);
      }
      CHECK(step > 20);
    }
  }
  const kv_server server({"--dir", data});
  on_plain_runtime([&] { expect_old_keys(server.address); });
}

TEST_CASE("a folder that 0.2.0 left after a failed sync is made durable, despite a kill", "[fs]") {
  const scratch_folder folder;
  const faulty_disk disk(folder.path() / "control");
  const auto data = folder.path() / "log";
  disk.set("recording", true);
  restore(data, old_folder());
  const records whole = records_in(data);

  // That version went on after a restart, so the pages that are only cached may be in any segment.
  for (const char* name : {"0000000000000013.log", "0000000000000017.log"}) {
    int step = 0;
    for (bool killed = true; killed;) {
      ++step;
      INFO(name << ", step " << step);
      restore(data, old_folder());
      std::filesystem::resize_file(data / name, 24);
      disk.assume_synced(data);
      run({{.cores = 1, .backend = backend::epoll}}, [&] {
        const fs::file segment = fs::file::open(data / name, fs::mode::update).value();
        segment.write_at(0, old_folder().at(name)).value();
        faulty_disk::fail_at_sync(1);
        EXPECT(!segment.sync());
      });
      killed = is_killed_at(step, [&] { opened_log(folder).log.value(); });
      REQUIRE(records_in(data) == whole);
      disk.cut_power(data);
      REQUIRE(records_in(data) == whole);
    }
  }
}

TEST_CASE("a migrated folder has a segment that 0.2.0 refuses", "[fs]") {
  const scratch_folder folder;
  restore(folder.path() / "log", old_folder());
  records_in(folder.path() / "log");
  // That version reads every segment, and refuses any whose version is not 1.
  CHECK(folder.read("log/0000000000000018.log").starts_with("weftlog\n\2"));
}

TEST_CASE("a folder of 0.2.0 migrates under a parent that cannot be synced at all", "[fs]") {
  const scratch_folder folder;
  const auto data = folder.path() / "log";
  restore(data, old_folder());
  const records whole = records_in(data);
  for (const int cause : {EINVAL, EROFS, EIO}) {
    restore(data, old_folder());
    faulty_disk::refuse_syncs_of(folder.path(), cause);
    const bool opened = records_in(data) == whole;
    faulty_disk::refuse_syncs_of(folder.path(), 0);
    CHECK(opened == (cause != EIO));
  }
}

TEST_CASE("a folder of 0.2.0 migrates with an older segment that is read-only", "[fs]") {
  const scratch_folder folder;
  const auto data = folder.path() / "log";
  const folder_image old = old_folder();
  restore(data, old);
  const records whole = records_in(data);
  std::filesystem::remove_all(data);
  std::filesystem::permissions(folder.path(), std::filesystem::perms::all);
  check_succeeds([&] {
    drop_root();
    restore(data, old);
    std::filesystem::permissions(data / "0000000000000013.log", std::filesystem::perms(0444));
    EXPECT(records_in(data) == whole);
    EXPECT(records_in(data) == whole);
  });
}

TEST_CASE("the old segments of a migrated folder do not pass for a whole log", "[fs]") {
  const scratch_folder folder;
  const faulty_disk disk(folder.path() / "control");
  const auto data = folder.path() / "log";
  disk.set("recording", true);
  int sync = 0;
  for (bool failed = true; failed;) {
    ++sync;
    INFO("the migration failed at sync " << sync);
    restore(data, old_folder());
    disk.assume_synced(data);
    faulty_disk::fail_at_sync(sync);
    records_in(data);
    failed = !faulty_disk::fail_at_sync(0);
    records_in(data);
    disk.cut_power(data);
    for (const char* name : {"manifest", "0000000000000018.log", "0000000000000017.log"}) {
      std::filesystem::remove(data / name);
      REQUIRE(records_in(data).at(0).find("manifest (it is missing)") != std::string::npos);
    }
  }
  on_plain_runtime([&] {
    EXPECT_EQ(fs::append_log::salvage(data, folder.path() / "copy").value().losses.size(), 1);
  });
}

}  // namespace
}  // namespace weft::test
