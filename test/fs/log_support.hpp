// What the tests of the durable log share.
#pragma once

#include <weft/fs/append_log.hpp>
#include <weft/reactor/runtime.hpp>
#include "fs/fixtures.hpp"
#include "support/faulty_disk.hpp"
#include "support/process.hpp"
#include "support/variants.hpp"

#include <csignal>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>
#include <string>
#include <vector>

namespace weft::test {

using records = std::vector<std::string>;

struct opened_log {
  explicit opened_log(const std::filesystem::path& data)
      : log(fs::append_log::open(
            data, [this](std::string_view record) { found.emplace_back(record); })) {}
  explicit opened_log(const scratch_folder& folder) : opened_log(folder.path() / "log") {}

  records found;
  fs::result<fs::append_log> log;
};

/// Opens and closes the log in a runtime of its own. A refusal gives its message as the one record.
inline records records_in(const std::filesystem::path& data) {
  return runtime({.cores = 1, .backend = backend::epoll}).run([&] {
    const opened_log opened(data);
    return opened.log ? opened.found : records{opened.log.error().message()};
  });
}

/// The name and the content of every file in a folder.
using folder_image = std::map<std::string, std::string>;

inline folder_image image_of(const std::filesystem::path& data) {
  folder_image image;
  for (const auto& entry : std::filesystem::directory_iterator(data)) {
    std::ostringstream bytes;
    bytes << std::ifstream(entry.path()).rdbuf();
    image[entry.path().filename()] = bytes.str();
  }
  return image;
}

inline void restore(const std::filesystem::path& data, const folder_image& image) {
  std::filesystem::remove_all(data);
  std::filesystem::create_directory(data);
  for (const auto& [name, bytes] : image) std::ofstream(data / name) << bytes;
}

/// The folder that weft-kv 0.2.0 wrote.
inline folder_image old_folder() {
  return image_of(WEFT_FS_FIXTURES "/written-by-0.2.0");
}

/// Runs `body` in a fiber of a child, which is killed just before that step on the disk. False if
/// `body` has fewer steps.
inline bool is_killed_at(int step, body_ref body) {
  const ending end = process([&] {
                       faulty_disk::kill_at_step(step);
                       runtime({.cores = 1, .backend = backend::epoll}).run(body);
                     }).wait();
  INFO(end.err);
  REQUIRE((end.status == 0 || end.status == 128 + SIGKILL));
  return end.status != 0;
}

/// Records that begin with their number, so that a test can tell whether any is missing.
inline std::string numbered_record(long number, std::size_t size = 5000) {
  std::string record = std::to_string(number) + ' ';
  record.resize(size, 'x');
  return record;
}

/// Whether `found` is a run of numbered records without a gap, which covers `first` to `last`.
inline bool covers(const records& found, long first, long last) {
  if (found.empty()) return first > last;
  const long start = std::strtol(found.front().c_str(), nullptr, 10);
  long next = start;
  for (const std::string& record : found) {
    if (record != numbered_record(next++, record.size())) return false;
  }
  return start <= first && next > last;
}

}  // namespace weft::test
