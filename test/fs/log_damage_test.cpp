// A folder that has lost something opens whole or is refused, and a refusal changes nothing.
#include "log_support.hpp"

#include <algorithm>
#include <random>

namespace weft::test {
namespace {

/// A log made by random appends, compactions and restarts, with its folder after each of them.
struct log_history {
  struct moment {
    folder_image files;
    records held;
    records ever_held;  ///< With those that have been dropped.
  };

  log_history(const std::filesystem::path& data, const folder_image& start, unsigned seed) {
    std::mt19937 random(seed);
    restore(data, start);
    records held;
    records ever_held;
    for (int session = 0; session < 2; ++session) {
      {
        opened_log opened(data);
        if (session == 0) held = ever_held = opened.found;
        for (int step = 0; step < 8; ++step) {
          change(*opened.log, held, ever_held, random);
          moments.push_back({image_of(data), held, ever_held});
        }
      }
      moments.push_back({image_of(data), held, ever_held});
    }
  }

  static void change(fs::append_log& log, records& held, records& ever_held, std::mt19937& random) {
    const auto choice = random() % 8;
    if (choice < 2) {
      log.start_segment().value();
    } else if (choice == 2) {
      log.read_oldest_segment([&](std::string_view /*record*/) { held.erase(held.begin()); })
          .value();
      log.drop_oldest_segment().value();
    } else {
      const auto number = static_cast<long>(random() % 1'000'000);
      log.append(held.emplace_back(numbered_record(number, 10 + random() % 7000))).value();
      ever_held.push_back(held.back());
    }
  }

  [[nodiscard]] const moment& closed() const { return moments.back(); }

  std::vector<moment> moments;
};

/// Returns whether the folder was refused. The error must name `culprit`, unless that is empty.
bool expect_whole_or_refused(const std::filesystem::path& data, folder_image files,
                             const std::string& culprit,
                             detail::function_ref<bool(const records&)> is_whole) {
  files.erase("lock");
  restore(data, files);
  const opened_log opened(data);
  if (opened.log) {
    expect(is_whole(opened.found), "it opened in part, with a changed " + culprit, __FILE__,
           __LINE__);
    return false;
  }
  const fs::error refusal = opened.log.error();
  EXPECT(refusal == errc::damaged || refusal == errc::unknown_format);
  expect(refusal.message().find(culprit) != std::string::npos && !refusal.reason.empty(),
         culprit + " is the cause, but: " + refusal.message(), __FILE__, __LINE__);
  EXPECT(image_of(data) == files);
  return true;
}

/// What may become of one file of the closed log.
std::vector<std::string> spoilt_versions(const std::string& name, const log_history& log,
                                         const log_history& other, std::mt19937& random) {
  const std::string& bytes = log.closed().files.at(name);
  std::vector<std::string> versions{"", bytes.substr(0, bytes.size() - 1),
                                    bytes.substr(0, random() % bytes.size()), bytes};
  versions.back()[random() % bytes.size()] ^= 4;
  for (std::size_t block = 0; block < bytes.size(); block += 4096) {
    const std::size_t size = std::min<std::size_t>(4096, bytes.size() - block);
    versions.emplace_back(bytes).replace(block, size, size, '\0');
  }
  for (const log_history* source : {&log, &other}) {
    for (const auto& moment : source->moments) {
      if (moment.files.contains(name)) versions.push_back(moment.files.at(name));
    }
  }
  std::ranges::sort(versions);
  versions.erase(std::unique(versions.begin(), versions.end()), versions.end());
  std::erase(versions, bytes);
  return versions;
}

TEST_CASE("a closed log with any file lost, cut, zeroed, old or foreign is whole or refused",
          "[fs]") {
  const scratch_folder folder;
  const auto data = folder.path() / "log";
  for (unsigned seed = 1; seed <= 6; ++seed) {
    INFO("seed " << seed);
    on_plain_runtime([&] {
      const folder_image start = seed % 3 == 0 ? old_folder() : folder_image();
      const log_history log(data, start, seed);
      const log_history other(data, {}, seed + 100);
      const auto is_whole = [&](const records& found) { return found == log.closed().held; };
      std::mt19937 random(seed);
      EXPECT(!expect_whole_or_refused(data, log.closed().files, "", is_whole));
      for (const auto& [name, bytes] : log.closed().files) {
        if (name == "lock") continue;
        folder_image files = log.closed().files;
        for (const std::string& version : spoilt_versions(name, log, other, random)) {
          files[name] = version;
          expect_whole_or_refused(data, files, name, is_whole);
        }
        files.erase(name);
        EXPECT(expect_whole_or_refused(data, files, name, is_whole));
      }
      EXPECT(expect_whole_or_refused(data, {{"manifest", log.closed().files.at("manifest")}},
                                     ".log", is_whole));
    });
  }
}

TEST_CASE("a copy of a running log, made file by file, is an earlier state or is refused", "[fs]") {
  const scratch_folder folder;
  const auto data = folder.path() / "log";
  for (unsigned seed = 1; seed <= 4; ++seed) {
    INFO("seed " << seed);
    on_plain_runtime([&] {
      const log_history log(data, {}, seed);
      // The copy may still have segments that the log had dropped by then.
      const auto was_once = [&](const records& found) {
        return std::ranges::any_of(log.moments, [&](const auto& each) {
          const auto size = std::ssize(found);
          return found.size() >= each.held.size() && found.size() <= each.ever_held.size() &&
                 std::equal(found.begin(), found.end(), each.ever_held.end() - size);
        });
      };
      std::mt19937 random(seed);
      int refused = 0;
      constexpr int copies = 60;
      for (int copy = 0; copy < copies; ++copy) {
        // The names are listed at one moment, and each file is read at some later one.
        const std::size_t listed = random() % log.moments.size();
        folder_image files;
        for (const auto& [name, bytes] : log.moments[listed].files) {
          const auto& then =
              log.moments[std::min(listed + random() % 5, log.moments.size() - 1)].files;
          if (then.contains(name)) files[name] = then.at(name);
        }
        refused += expect_whole_or_refused(data, files, "", was_once) ? 1 : 0;
      }
      EXPECT(refused > 0 && refused < copies);
    });
  }
}

TEST_CASE("a segment from a copy that has gone its own way is refused", "[fs]") {
  const scratch_folder folder;
  const auto data = folder.path() / "log";
  on_plain_runtime([&] {
    opened_log(data).log->append("in both").value();
    const folder_image common = image_of(data);
    opened_log(data).log->append("left").value();
    folder_image mixed = image_of(data);
    for (const char* other : {"same", "longer"}) {
      restore(data, common);
      opened_log(data).log->append(other).value();
      const std::string name = "0000000000000001.log";
      mixed[name] = image_of(data).at(name);
      EXPECT(expect_whole_or_refused(data, mixed, name,
                                     [](const records& /*found*/) { return false; }));
    }
  });
}

}  // namespace
}  // namespace weft::test
