// Backing up and salvaging a log.
#include <weft/fs/operations.hpp>
#include "log_support.hpp"

#include <atomic>

namespace weft::test {
namespace {

/// A closed log of three segments, which hold the records 1 to 4, 5 to 8 and 9 to 12.
folder_image twelve_records(const std::filesystem::path& data) {
  {
    opened_log opened(data);
    for (long number = 1; number <= 12; ++number) {
      opened.log->append(numbered_record(number)).value();
      if (number == 4 || number == 8) opened.log->start_segment().value();
    }
  }
  return image_of(data);
}

TEST_CASE("a back-up of a log that is being compacted holds all that was acknowledged", "[fs]") {
  const scratch_folder folder;
  const auto data = folder.path() / "log";
  const auto copy = folder.path() / "copy";
  on_plain_runtime([&] {
    opened_log running(data);
    std::atomic<long> acknowledged{0};
    std::atomic<bool> enough{false};
    // The log always holds the latest 20 records. Its segments are large enough to write ahead.
    auto writing = spawn([&] {
      for (long number = 1; !enough; ++number) {
        running.log->append(numbered_record(number, number % 10 == 1 ? 70'000 : 2000)).value();
        acknowledged = number;
        if (number % 10 != 0) continue;
        running.log->start_segment().value();
        if (running.log->segment_count() > 3) running.log->drop_oldest_segment().value();
      }
    });
    poll_until([&] { return acknowledged > 20; });
    for (int round = 0; round < 30; ++round) {
      const long before = acknowledged;
      const auto report = fs::append_log::back_up(data, copy);
      if (!EXPECT_EQ(report.error().message(), fs::error().message())) break;
      {
        const opened_log restored(copy);
        EXPECT(restored.found.size() >= 20 &&
               covers(restored.found, std::stol(restored.found.front()), before));
        EXPECT_EQ(restored.log->size_on_disk(), report->bytes);
        EXPECT_EQ(restored.log->bytes_cut(), 0);
      }
      std::filesystem::remove_all(copy);
    }
    enough = true;
    writing.join();
  });
}

TEST_CASE("a log of either format is backed up and salvaged whole, and is not changed", "[fs]") {
  const scratch_folder folder;
  const auto data = folder.path() / "log";
  on_plain_runtime([&] {
    for (folder_image source : {twelve_records(data), old_folder()}) {
      source.erase("lock");
      restore(data, source);
      restore(folder.path() / "copy", {});
      std::filesystem::remove_all(folder.path() / "new");
      EXPECT(fs::append_log::back_up(data, folder.path() / "copy"));
      const auto report = fs::append_log::salvage(data, folder.path() / "new/salvaged/").value();
      EXPECT(image_of(data) == source);
      const records whole = opened_log(data).found;
      EXPECT(report.losses.empty() && report.records == whole.size());
      EXPECT(opened_log(folder.path() / "copy").found == whole);
      EXPECT(opened_log(folder.path() / "new/salvaged").found == whole);
    }
  });
}

TEST_CASE("a copy refuses a bad source or destination, and leaves nothing behind", "[fs]") {
  const scratch_folder folder;
  const faulty_disk disk(folder.path() / "control");
  const auto data = folder.path() / "log";
  const auto copy = folder.path() / "copy";
  folder.write("used/file", "kept");
  on_plain_runtime([&] {
    folder_image source = twelve_records(data);
    const auto expect_refusals = [&](const auto& call) {
      EXPECT_EQ(call(data, folder.path() / "used").error(), std::errc::directory_not_empty);
      EXPECT_EQ(call(data, data / "inner").error(), std::errc::invalid_argument);
      EXPECT_EQ(call(folder.path() / "used", copy).error().reason, "it holds no log");
      EXPECT_EQ(call(folder.path() / "none", copy).error(), std::errc::no_such_file_or_directory);
      disk.set("full", true);
      const fs::error full = call(data, copy).error();
      disk.set("full", false);
      EXPECT(full == std::errc::no_space_on_device && full.path.starts_with(copy.native()));
      EXPECT(image_of(data) == source && image_of(folder.path() / "used").size() == 1);
    };
    expect_refusals(fs::append_log::back_up);
    expect_refusals(fs::append_log::salvage);
    {
      const opened_log in_use(data);
      EXPECT_EQ(fs::append_log::salvage(data, copy).error(), std::errc::device_or_resource_busy);
    }
    source.at("0000000000000003.log").back() ^= 1;
    restore(data, source);
    EXPECT_EQ(fs::append_log::back_up(data, copy).error(), errc::damaged);
    EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 3);
  });
}

TEST_CASE("a copy that a crash interrupts is absent, refused or whole", "[fs]") {
  const scratch_folder folder;
  const faulty_disk disk(folder.path() / "control");
  const auto data = folder.path() / "log";
  const auto copy = folder.path() / "copy";
  disk.set("recording", true);
  restore(data, old_folder());
  const records whole = records_in(data);
  restore(data, old_folder());
  for (const bool salvaging : {false, true}) {
    for (const bool power_cut : {false, true}) {
      int step = 0;
      for (bool killed = true; killed;) {
        ++step;
        INFO("step " << step << ", salvaging " << salvaging << ", power cut " << power_cut);
        std::filesystem::remove_all(copy);
        disk.assume_synced(data);
        killed = is_killed_at(step, [&] {
          EXPECT(salvaging ? !fs::append_log::salvage(data, copy).error()
                           : !fs::append_log::back_up(data, copy).error());
        });
        if (power_cut) disk.cut_power(copy);
        if (killed && !std::filesystem::exists(copy)) continue;
        const records found = records_in(copy);
        REQUIRE((found == whole || (killed && found.size() == 1 &&
                                    found[0].find("did not finish") != std::string::npos)));
      }
      CHECK(step > 10);
    }
  }
}

TEST_CASE("salvage keeps every readable append, and reports each loss", "[fs]") {
  const scratch_folder folder;
  const auto data = folder.path() / "log";
  const auto copy = folder.path() / "copy";
  on_plain_runtime([&] {
    const folder_image whole = twelve_records(data);
    const folder_image foreign = twelve_records(folder.path() / "other");
    const auto offset_of = [](std::uint64_t frame) { return 72 + frame * 5016; };
    const auto expect_loss = [&](const std::string& name, std::uint64_t from, std::uint64_t to,
                                 long first_lost, long last_lost, const auto& spoil) {
      folder_image files = whole;
      spoil(files[name]);
      if (files[name].empty()) files.erase(name);
      restore(data, files);
      std::filesystem::remove_all(copy);
      const auto report = fs::append_log::salvage(data, copy).value();
      records expected;
      for (long number = 1; number <= 12; ++number) {
        if (number < first_lost || number > last_lost) expected.push_back(numbered_record(number));
      }
      EXPECT(opened_log(copy).found == expected && image_of(data) == files);
      EXPECT_EQ(report.records, expected.size());
      if (!EXPECT_EQ(report.losses.size(), 1)) return;
      EXPECT(report.losses[0].message().starts_with((data / name).native()));
      EXPECT_EQ(report.losses[0].from, from);
      EXPECT_EQ(report.losses[0].to, to);
    };
    const auto remove = [](std::string& bytes) { bytes.clear(); };
    const auto zero_block = [](std::size_t block) {
      return [block](std::string& bytes) { bytes.replace(block * 4096, 4096, 4096, '\0'); };
    };
    for (const long segment : {1, 2, 3}) {
      const std::string name = fmt::format("{:016}.log", segment);
      const long first = segment * 4 - 3;
      expect_loss(name, 0, offset_of(4), first, first + 3, remove);
      expect_loss(name, 0, offset_of(4), first, first + 3,
                  [&](std::string& bytes) { bytes = foreign.at(name); });
      expect_loss(name, 0, offset_of(1), first, first, zero_block(0));
      expect_loss(name, offset_of(1), offset_of(3), first + 1, first + 2, zero_block(2));
      expect_loss(name, offset_of(3), offset_of(4), first + 3, first + 3,
                  [&](std::string& bytes) { bytes.resize(offset_of(3)); });
    }
    expect_loss("manifest", 0, 0, 0, 0, remove);
    expect_loss("manifest", 0, 0, 0, 0, [](std::string& bytes) { bytes[20] ^= 1; });
    expect_loss("manifest", 0, 0, 0, 0,
                [&](std::string& bytes) { bytes = foreign.at("manifest"); });
  });
}

TEST_CASE("a slow copy keeps no thread from other work on files", "[fs]") {
  const scratch_folder folder;
  const faulty_disk disk(folder.path() / "control");
  const auto data = folder.path() / "log";
  restore(data, old_folder());
  run({{.cores = 1, .backend = backend::epoll, .blocking_threads = 1}}, [&] {
    const auto expect_free_thread = [&](const auto& call, const char* name) {
      disk.set("stalled", false);
      disk.set("slow", true);
      auto copying = spawn([&] { EXPECT(call(data, folder.path() / name)); });
      poll_until([&] { return disk.is("stalled"); });
      EXPECT(with_timeout(5s, [&] { return fs::stat(data); }));
      disk.set("slow", false);
      copying.join();
    };
    expect_free_thread(fs::append_log::back_up, "copy");
    expect_free_thread(fs::append_log::salvage, "salvaged");
  });
}

TEST_CASE("a copy that fails at any sync leaves its destination as it was", "[fs]") {
  const scratch_folder folder;
  const auto data = folder.path() / "log";
  const auto parent = folder.path() / "copies";
  const auto copy = parent / "copy";
  restore(data, old_folder());
  on_plain_runtime([&] {
    const auto fail_each_sync = [&](const auto& call, bool exists) {
      restore(parent, {});
      if (exists) restore(copy, {});
      for (int sync = 1;; ++sync) {
        faulty_disk::fail_at_sync(sync);
        const bool copied = call(data, copy).has_value();
        EXPECT_EQ(copied, faulty_disk::fail_at_sync(0));
        if (copied || !EXPECT(std::filesystem::is_empty(exists ? copy : parent))) return;
      }
    };
    for (const bool exists : {false, true}) {
      fail_each_sync(fs::append_log::back_up, exists);
      fail_each_sync(fs::append_log::salvage, exists);
    }
  });
}

TEST_CASE("a back-up that cannot read a file names that file", "[fs]") {
  const scratch_folder folder;
  const faulty_disk disk(folder.path() / "control");
  const auto data = folder.path() / "log";
  on_plain_runtime([&] {
    twelve_records(data);
    int read = 0;
    for (;;) {
      faulty_disk::fail_at_read(++read);
      const auto report = fs::append_log::back_up(data, folder.path() / "copy");
      faulty_disk::fail_at_read(0);
      if (report || !EXPECT_EQ(report.error(), std::errc::io_error)) break;
      EXPECT_EQ(std::filesystem::weakly_canonical(report.error().path).native(),
                disk.unread_file().native());
    }
    EXPECT(read > 12);
  });
}

}  // namespace
}  // namespace weft::test
