// One file of an append_log. For one fiber at a time.
#pragma once

#include <weft/fs/append_log.hpp>
#include <weft/fs/file.hpp>

#include <cstdint>
#include <filesystem>
#include <string>

namespace weft::fs::detail {

class log_segment {
 public:
  /// Durably, and whole or not at all.
  static result<log_segment> create(const std::filesystem::path& path);

  /// Visits its records, and changes nothing. Only the newest segment may end in a torn frame.
  static result<log_segment> open(const std::filesystem::path& path, bool newest,
                                  append_log::record_visitor visit);

  /// Cuts off a torn frame, and makes sure that what was read is on the disk. Returns what it cut.
  result<std::uint64_t> settle();

  /// Fills in the frame's header, then writes and syncs it. A failure that is not `broken` has left
  /// the file as it was.
  result<void> append(std::string& frame);

  /// Refuses all appends from now on.
  void mark_broken(const error& cause) { broken_ = cause; }

  [[nodiscard]] const error& broken() const noexcept { return broken_; }
  [[nodiscard]] std::uint64_t size() const noexcept { return end_; }

 private:
  file file_;
  std::uint64_t salt_ = 0;
  std::uint64_t end_ = 0;
  std::uint64_t torn_bytes_ = 0;
  error broken_;
};

}  // namespace weft::fs::detail
