// A durable, append-only sequence of records. docs/files.md has the format.
#pragma once

#include <weft/core/detail/function_ref.hpp>
#include <weft/fs/error.hpp>
#include <weft/fs/log_reports.hpp>

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string_view>

namespace weft::fs {

/// A folder of numbered segment files and a manifest, which one process at a time may have open.
/// Any fibers may use it at once. It is made and destroyed in a fiber.
class append_log {
 public:
  using record_visitor = weft::detail::function_ref<void(std::string_view)>;

  /// The most that one `append` may hold, counting four bytes more for each record.
  static constexpr std::size_t largest_append = std::size_t{1} << 30;

  /// Makes the folder if it is missing, and gives `visit` every record, oldest first.
  ///
  /// An append that a crash cut short is dropped whole. A file that is damaged, missing, out of
  /// date or from another log fails with `errc::damaged` or `errc::unknown_format`. The error names
  /// the file and the cause, the folder is unchanged, and what `visit` was given must be discarded.
  /// It fails with `device_or_resource_busy` if the log is open elsewhere.
  static result<append_log> open(const std::filesystem::path& folder, record_visitor visit);

  // These two write a closed, durable log to `destination`, which must be missing or empty, and
  // never change `folder`. After a failure or a cancellation they remove what they wrote, and what
  // a crash leaves does not open.

  /// Copies a log, which this or another process may have open. The copy holds every append that
  /// had returned before the call. It refuses a log that `open` would refuse.
  static result<backup_report> back_up(const std::filesystem::path& folder,
                                       const std::filesystem::path& destination);

  /// Copies every append that can still be read from a log that is not open, also those that follow
  /// a damaged place or a missing file, and reports what is lost.
  static result<salvage_report> salvage(const std::filesystem::path& folder,
                                        const std::filesystem::path& destination);

  append_log(append_log&& other) noexcept;
  append_log& operator=(append_log&&) = delete;

  /// Records where the log ends, so that damage to the last append will not be taken for a crash.
  ~append_log();

  /// Returns once the records are synced. After a crash, all of them are there or none. Appends
  /// that arrive during a sync share the next one. Cancellation and deadline count only at the
  /// start.
  ///
  /// After a failure to write, such as on a full disk, the records are not in the log, and later
  /// appends may succeed. After a failure to sync they may or may not be, and every later append
  /// fails: `broken` tells which. It throws `std::bad_alloc` only if nothing was appended.
  result<void> append(std::span<const std::string_view> records);
  result<void> append(std::string_view record) { return append({&record, 1}); }

  // For compaction: start a segment now and then, and to free the oldest, read it, append whatever
  // of it is still needed, and drop it. Only one fiber at a time may free a segment.

  /// Later appends go to a new segment.
  result<void> start_segment();

  /// These do nothing if there is only one segment. A drop that fails has dropped nothing, unless
  /// the log is then `broken`. If only the file cannot be removed, the drop succeeds, and each
  /// later drop and `open` tries again.
  result<void> read_oldest_segment(record_visitor visit);
  result<void> drop_oldest_segment();

  [[nodiscard]] bool broken() const noexcept;
  [[nodiscard]] std::size_t segment_count() const noexcept;

  /// These count headers and frames. They leave out the zeros that are written ahead of the newest
  /// frame, which are at most an eighth of the newest segment and at most 1 MiB.
  [[nodiscard]] std::uint64_t size_on_disk() const noexcept;
  [[nodiscard]] std::uint64_t newest_segment_size() const noexcept;
  [[nodiscard]] std::uint64_t largest_segment_size() const noexcept;

  /// How much of an unfinished append `open` cut off.
  [[nodiscard]] std::uint64_t bytes_cut() const noexcept;

 private:
  class state;

  explicit append_log(std::unique_ptr<state> opened) noexcept;

  std::unique_ptr<state> state_;
};

}  // namespace weft::fs
