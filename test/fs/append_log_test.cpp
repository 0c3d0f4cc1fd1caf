#include <weft/fs/append_log.hpp>

#include <weft/fs/detail/crc32c.hpp>
#include <weft/fs/operations.hpp>
#include <weft/reactor/runtime.hpp>
#include "fs/src/log/manifest.hpp"
#include "log_support.hpp"
#include "support/confine.hpp"
#include "support/faulty_disk.hpp"
#include "support/process.hpp"
#include "support/sockets.hpp"
#include "support/variants.hpp"

#include <algorithm>
#include <csignal>
#include <numeric>

namespace weft::test {
namespace {

using namespace std::string_view_literals;

constexpr const char* first_segment = "log/0000000000000001.log";

/// A log of three frames as a crash leaves it, and where each frame begins.
struct sample {
  explicit sample(const scratch_folder& folder) {
    opened_log opened(folder);
    for (const auto& frame : {std::vector{"one"sv}, {"two", ""}, {"three", "four"}}) {
      starts.push_back(opened.log->newest_segment_size());
      opened.log->append(frame).value();
    }
    files = image_of(folder.path() / "log");
    bytes = folder.read(first_segment);
  }

  void restore_with(const scratch_folder& folder, std::string_view segment) const {
    restore(folder.path() / "log", files);
    folder.write(first_segment, segment);
  }

  folder_image files;
  std::string bytes;
  std::vector<std::size_t> starts;
};

TEST_CASE("records come back in order, from appends on many cores", "[fs]") {
  on_main_variants([] {
    const scratch_folder folder;
    {
      opened_log fresh(folder);
      EXPECT(fresh.found.empty());
      EXPECT_EQ(opened_log(folder).log.error(), std::errc::device_or_resource_busy);
      in_parallel(4, [&](unsigned index) {
        for (int number = 0; number < 5; ++number) {
          fresh.log->append(fmt::format("{} {}", index, number)).value();
        }
      });
      fresh.log->append(patterned(600'000)).value();
    }
    opened_log again(folder);
    EXPECT_EQ(again.found.size(), 21);
    EXPECT(again.found.back() == patterned(600'000));
    EXPECT_EQ(again.log->bytes_cut(), 0);
    again.found.pop_back();
    std::array<int, 4> next{};
    for (const std::string& record : again.found) {
      EXPECT_EQ(std::stoi(record.substr(2)), next.at(std::stoul(record))++);
    }
  });
}

TEST_CASE("a segment of format 1 is read", "[fs]") {
  constexpr std::string_view stored =
      "weftlog\12\1\0\0\0c\0\0\0\0\0\0\0\342\374y\174"
      "\7\0\0\0\246\16\313I\240\313\135\5\3\0\0\0one"
      "\13\0\0\0\43\70\245\344\41\70\135\222\3\0\0\0two\0\0\0\0"
      "\21\0\0\0\25\211\303\10\303\331\361\313\5\0\0\0three\4\0\0\0four"sv;
  const scratch_folder folder;
  folder.write(first_segment, stored);
  on_plain_runtime(
      [&] { EXPECT(opened_log(folder).found == records{"one", "two", "", "three", "four"}); });
}

// The folder was migrated from the segment above, appended to, and closed. It is never written
// again.
TEST_CASE("a stored folder of format 2 is read", "[fs]") {
  const scratch_folder folder;
  restore(folder.path() / "log", image_of(WEFT_FS_FIXTURES "/format-2"));
  CHECK(records_in(folder.path() / "log") ==
        records{"one", "two", "", "three", "four", "five", "six", "seven"});
}

TEST_CASE("appends that arrive during a sync share the next one", "[fs]") {
  const scratch_folder folder;
  const faulty_disk disk(folder.path() / "control");
  run({{.cores = 1, .backend = backend::epoll}}, [&] {
    opened_log opened(folder);
    const int before = faulty_disk::data_syncs();
    disk.set("slow", true);
    auto first = spawn([&] { return opened.log->append("first"); });
    poll_until([&] { return disk.is("stalled"); });
    std::vector<task<fs::result<void>>> others(20);
    for (auto& each : others) each = spawn([&] { return opened.log->append("other"); });
    for (int turn = 0; turn < 3; ++turn) yield();
    others[0].cancel();  // too late: it is answered like the rest
    EXPECT(!first.done());
    disk.set("slow", false);
    for (auto& each : others) EXPECT(each.join());
    EXPECT_EQ(faulty_disk::data_syncs() - before, 2);
  });
}

TEST_CASE("a torn last append is cut off whole, whichever part of it is missing", "[fs]") {
  const scratch_folder folder;
  on_plain_runtime([&] {
    const sample whole(folder);
    for (std::size_t at = whole.starts[2]; at < whole.bytes.size(); ++at) {
      std::string holed = whole.bytes;
      std::fill(&holed[whole.starts[2]], &holed[at + 1], '\0');
      for (const std::string& torn :
           {whole.bytes.substr(0, at), holed, holed + std::string(99, '\0')}) {
        whole.restore_with(folder, torn);
        {
          opened_log opened(folder);
          EXPECT(opened.found == records{"one", "two", ""});
          // Zeros at the end may have been written ahead, and so do not count.
          const std::size_t used = std::max(torn.find_last_not_of('\0') + 1, whole.starts[2]);
          EXPECT_EQ(opened.log->bytes_cut(), used - whole.starts[2]);
          opened.log->append("next").value();
        }
        EXPECT(opened_log(folder).found == records{"one", "two", "", "next"});
      }
    }
  });
}

TEST_CASE("damage before the tail is refused, with file and offset, and nothing changes", "[fs]") {
  const scratch_folder folder;
  on_plain_runtime([&] {
    const sample whole(folder);
    const std::string closed = folder.read(first_segment);  // so the last append counts too
    for (std::size_t at = 0; at < whole.bytes.size(); ++at) {
      std::string damaged = closed;
      damaged[at] ^= 0x10;
      folder.write(first_segment, damaged);
      const fs::error refusal = opened_log(folder).log.error();
      EXPECT_EQ(folder.read(first_segment), damaged);
      EXPECT_EQ(refusal.path, (folder.path() / first_segment).string());
      if (at < 12) {
        EXPECT_EQ(refusal, errc::unknown_format);
        continue;
      }
      const auto frame = std::ranges::upper_bound(whole.starts, at);
      const std::size_t offset = frame == whole.starts.begin() ? 0 : *std::prev(frame);
      EXPECT_EQ(refusal, errc::damaged);
      EXPECT(refusal.message().starts_with(fmt::format("cannot read past offset {} of ", offset)));
    }
  });
}

TEST_CASE("a torn tail does not hide damage to the frame before it", "[fs]") {
  const scratch_folder folder;
  on_plain_runtime([&] {
    const sample whole(folder);
    for (const std::size_t at : {whole.starts[1] + 5, whole.starts[2] - 1}) {
      std::string bytes = whole.bytes.substr(0, whole.bytes.size() - 1);
      bytes[at] ^= 1;
      whole.restore_with(folder, bytes + std::string(99, '\0'));
      EXPECT_EQ(opened_log(folder).log.error(), errc::damaged);
    }
  });
}

TEST_CASE("segments are read in order, and a gap or a cut in an old one is refused", "[fs]") {
  const scratch_folder folder;
  on_plain_runtime([&] {
    {
      opened_log opened(folder);
      for (const char* record : {"a", "b"}) {
        opened.log->append(record).value();
        opened.log->start_segment().value();
      }
      opened.log->append("c").value();
    }
    EXPECT(opened_log(folder).found == records{"a", "b", "c"});

    const auto second = folder.path() / "log/0000000000000002.log";
    fs::rename(second, folder.path() / "aside").value();
    EXPECT_EQ(opened_log(folder).log.error().path, second.string());
    fs::rename(folder.path() / "aside", second).value();
    const std::string first = folder.read(first_segment);
    folder.write(first_segment, first.substr(0, first.size() - 1));
    EXPECT_EQ(opened_log(folder).log.error(), errc::damaged);
    folder.write(first_segment, first);

    folder.write("log/.0000000000000004.log.tmp-1234", "left by a crash");
    {
      opened_log opened(folder);
      records oldest;
      for (int attempt = 0; attempt < 3; ++attempt) {
        opened.log
            ->read_oldest_segment([&](std::string_view record) { oldest.emplace_back(record); })
            .value();
        opened.log->drop_oldest_segment().value();
      }
      EXPECT(oldest == records{"a", "b"});
      EXPECT_EQ(opened.log->segment_count(), 1);
      EXPECT_EQ(opened.log->size_on_disk(), folder.read("log/0000000000000003.log").size());
    }
    EXPECT(opened_log(folder).found == records{"c"});
    EXPECT(*fs::list(folder.path() / "log") == records{"0000000000000003.log", "lock", "manifest"});
  });
}

TEST_CASE("a log goes on after a full disk, and not after a failed sync", "[fs]") {
  const scratch_folder folder;
  const faulty_disk disk(folder.path() / "control");
  run({{.cores = 2, .backend = backend::epoll}}, [&] {
    {
      opened_log opened(folder);
      disk.set("full", true);
      EXPECT_EQ(opened.log->append(std::string(1000, 'x')).error(), std::errc::no_space_on_device);
      EXPECT_EQ(opened.log->start_segment().error(), std::errc::no_space_on_device);
      disk.set("full", false);
      EXPECT(!opened.log->broken() && opened.log->append("kept"));
    }
    opened_log again(folder);
    EXPECT(again.found == records{"kept"});
    EXPECT_EQ(again.log->bytes_cut(), 0);
    disk.set("failing", true);
    EXPECT_EQ(again.log->append("doubtful").error(), std::errc::io_error);
    disk.set("failing", false);
    EXPECT(again.log->broken() && !again.log->append("refused") && !again.log->start_segment());
  });
}

TEST_CASE("a log opens, drops segments and closes on a full disk", "[fs]") {
  const scratch_folder folder;
  const faulty_disk disk(folder.path() / "control");
  on_plain_runtime([&] {
    folder_image crashed;
    {
      opened_log opened(folder);
      opened.log->append("dropped").value();
      opened.log->start_segment().value();
      opened.log->append("kept").value();
      crashed = image_of(folder.path() / "log");
    }
    restore(folder.path() / "log", crashed);
    folder.write("log/reserve", "another program's file");
    disk.set("full", true);
    EXPECT(opened_log(folder).log->drop_oldest_segment());
    EXPECT(fs::detail::decode_manifest(folder.read("log/manifest"))
               .value_or(fs::detail::log_manifest())
               .head.closed);
    EXPECT(opened_log(folder).found == records{"kept"});
    EXPECT_EQ(folder.read("log/reserve"), "another program's file");
  });
}

TEST_CASE("zeros written ahead are few, are no part of the log, and are not left behind", "[fs]") {
  const scratch_folder folder;
  const faulty_disk disk(folder.path() / "control");
  on_plain_runtime([&] {
    const auto file_size = [&] {
      return std::filesystem::file_size(folder.path() / first_segment);
    };
    folder_image crashed;
    std::size_t appended = 0;
    {
      opened_log opened(folder);
      const auto append = [&] {
        return opened.log->append(std::string(3000, 'x')) && ++appended > 0;
      };
      while (appended < 40 && append()) {
        EXPECT(file_size() <= opened.log->size_on_disk() * 9 / 8);
      }
      while (appended < 99 && file_size() < opened.log->size_on_disk() + 4000) append();
      crashed = image_of(folder.path() / "log");
      disk.set("full", true);
      EXPECT(append());  // It fits into the zeros.
      disk.set("full", false);
      opened.log->start_segment().value();
      EXPECT_EQ(file_size() + opened.log->newest_segment_size(), opened.log->size_on_disk());
    }
    restore(folder.path() / "log", crashed);
    const opened_log again(folder);
    EXPECT_EQ(again.found.size(), appended - 1);
    EXPECT_EQ(again.log->bytes_cut(), 0);
    EXPECT_EQ(file_size(), again.log->newest_segment_size());
  });
}

TEST_CASE("an append succeeds if there is room for it but not for the zeros after it", "[fs]") {
  const scratch_folder folder;
  check_succeeds([&] {
    static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));
    runtime({.cores = 1}).run([&] {
      opened_log opened(folder);
      opened.log->append(std::string(200'000, 'x')).value();
      lower_limit(RLIMIT_FSIZE, 201'000);
      EXPECT(opened.log->append("fits"));
      EXPECT_EQ(opened.log->append(std::string(2000, 'x')).error(), std::errc::file_too_large);
      EXPECT(opened.log->append("fits too"));
    });
  });
  on_plain_runtime([&] { EXPECT_EQ(opened_log(folder).found.size(), 3); });
}

TEST_CASE("CRC-32C gives the published sums, with the processor's help and without", "[fs]") {
  std::string rising(32, '\0');
  std::iota(rising.begin(), rising.end(), '\0');
  for (const auto sum : {fs::detail::crc32c, fs::detail::crc32c_by_table}) {
    CHECK(sum("") == 0);
    CHECK(sum("123456789") == 0xe3069283);
    // These are from RFC 3720, B.4.
    CHECK(sum(std::string(32, '\0')) == 0x8a9136aa);
    CHECK(sum(std::string(32, '\xff')) == 0x62a8ab43);
    CHECK(sum(rising) == 0x46dd794e);
  }
  const std::string bytes = patterned(100);
  for (std::size_t start = 0; start < 9; ++start) {
    for (std::size_t size = 0; size < 40; ++size) {
      const std::string_view part = std::string_view(bytes).substr(start, size);
      CHECK(fs::detail::crc32c(part) == fs::detail::crc32c_by_table(part));
    }
  }
}

TEST_CASE("a file that cannot be removed fails no drop and no open, and goes later", "[fs]") {
  const scratch_folder folder;
  const faulty_disk disk(folder.path() / "control");
  const auto data = folder.path() / "log";
  on_plain_runtime([&] {
    {
      opened_log opened(data);
      for (const char* record : {"a", "b", "c", "d"}) {
        EXPECT(opened.log->append(record) && opened.log->start_segment());
      }
      disk.set("unremovable", true);
      EXPECT(opened.log->drop_oldest_segment());
      disk.set("unremovable", false);
      EXPECT(opened.log->drop_oldest_segment());
      EXPECT_EQ(image_of(data).begin()->first, "0000000000000003.log");
      disk.set("unremovable", true);
      EXPECT(opened.log->drop_oldest_segment());
    }
    folder.write("log/.manifest.tmp-new", "left by a crash");
    folder.write("log/0000000000000006.log", folder.read("log/0000000000000005.log"));
    {
      opened_log opened(data);
      disk.set("unremovable", false);
      if (!EXPECT(opened.log && opened.found == records{"d"})) return;
      EXPECT(opened.log->start_segment() && opened.log->append("e") &&
             opened.log->drop_oldest_segment());
      EXPECT(!image_of(data).contains("0000000000000003.log"));
    }
    EXPECT(opened_log(data).found == records{"e"});
    EXPECT_EQ(image_of(data).begin()->first, "0000000000000005.log");
  });
}

}  // namespace
}  // namespace weft::test
