// A log's whole life, stopped at each step on the disk by a kill, a power cut or a failed sync.
#include "log_support.hpp"
#include "support/faulty_disk.hpp"

#include <sys/mman.h>
#include <atomic>
#include <memory>

namespace weft::test {
namespace {

/// The records that the log has promised to hold.
struct promised_records {
  std::atomic<long> first{1};
  std::atomic<long> last{0};
};

/// Makes a log, appends, compacts, closes, reopens and appends. Stops at the first failure.
void live_a_life(const std::filesystem::path& data, promised_records& promised) {
  for (int session = 0; session < 2; ++session) {
    opened_log opened(data);
    const auto append = [&](std::size_t size) {
      if (!opened.log->append(numbered_record(promised.last + 1, size))) return false;
      ++promised.last;
      return true;
    };
    // The large record makes the next append write zeros ahead, and the third goes over those.
    if (!opened.log || !append(70'000) || !append(3000) || !append(5000)) return;
    if (!opened.log->start_segment() || !append(5000)) return;
    promised.first = promised.last.load();
    if (!opened.log->drop_oldest_segment() || !append(5000)) return;
  }
}

/// Opens the log as it is, and appends. All that was found then must outlast a power cut.
void check_recovery(const faulty_disk& disk, const std::filesystem::path& data,
                    const promised_records& promised) {
  records expected;
  run({{.cores = 1, .backend = backend::epoll}}, [&] {
    opened_log opened(data);
    EXPECT_EQ(opened.log.error().message(), fs::error().message());
    EXPECT(covers(opened.found, promised.first, promised.last));
    expected = opened.found;
    opened.log->append(expected.emplace_back("after the restart")).value();
    faulty_disk::fail_at_sync(1);  // so that closing makes nothing more durable
  });
  disk.cut_power(data);
  REQUIRE(records_in(data) == expected);
  for (const auto& [name, bytes] : image_of(data)) CHECK(!name.starts_with('.'));
}

TEST_CASE("a kill or a power cut at any step loses no acknowledged append", "[fs]") {
  const auto unmap = [](void* memory) { ::munmap(memory, sizeof(promised_records)); };
  const std::unique_ptr<void, decltype(unmap)> shared_with_child(
      ::mmap(nullptr, sizeof(promised_records), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
             -1, 0),
      unmap);
  // Round 0 only kills, round 1 loses all that was not synced, and the others lose a part of it.
  for (int round = 0; round < 5; ++round) {
    int step = 0;
    for (bool killed = true; killed;) {
      ++step;
      INFO("step " << step << ", round " << round);
      const scratch_folder folder;
      const faulty_disk disk(folder.path() / "control");
      disk.set("recording", true);
      const auto data = folder.path() / "log";
      auto& promised = *new (shared_with_child.get()) promised_records;
      killed = is_killed_at(step, [&] { live_a_life(data, promised); });
      if (round > 0)
        disk.cut_power(data, round == 1 ? 0 : static_cast<unsigned>(round * 1000 + step));
      check_recovery(disk, data, promised);
    }
    CHECK(step > 40);
  }
}

TEST_CASE("after any failed sync, a restart builds only on what is on the disk", "[fs]") {
  int sync = 0;
  for (bool failed = true; failed;) {
    ++sync;
    INFO("sync " << sync);
    const scratch_folder folder;
    const faulty_disk disk(folder.path() / "control");
    disk.set("recording", true);
    const auto data = folder.path() / "log";
    promised_records promised;
    faulty_disk::fail_at_sync(sync);
    runtime({.cores = 1, .backend = backend::epoll}).run([&] { live_a_life(data, promised); });
    failed = !faulty_disk::fail_at_sync(0);
    check_recovery(disk, data, promised);
  }
  CHECK(sync > 20);
}

TEST_CASE("a torn append stays cut off after a second fault during recovery", "[fs]") {
  const scratch_folder folder;
  const faulty_disk disk(folder.path() / "control");
  const auto data = folder.path() / "log";
  disk.set("recording", true);
  // The torn append comes either right after the manifest's mark, or after a whole append.
  for (const records& held : {records{}, records{"whole"}}) {
    folder_image torn;
    restore(data, {});
    on_plain_runtime([&] {
      opened_log opened(data);
      EXPECT(opened.log);
      for (const std::string& record : held) opened.log->append(record).value();
      torn = image_of(data);
    });
    torn.at("0000000000000001.log") += "the start of a frame";
    for (const bool killing : {false, true}) {
      int step = 0;
      for (bool struck = true; struck;) {
        ++step;
        INFO("step " << step << ", killing " << killing << ", appends " << held.size());
        restore(data, torn);
        disk.assume_synced(data);
        if (killing) {
          struck = is_killed_at(step, [&] { opened_log(data).log.value(); });
        } else {
          faulty_disk::fail_at_sync(step);
          records_in(data);
          struck = !faulty_disk::fail_at_sync(0);
        }
        REQUIRE(records_in(data) == held);
        disk.cut_power(data);
        REQUIRE(records_in(data) == held);
      }
      CHECK(step > 3);
    }
  }
}

}  // namespace
}  // namespace weft::test
