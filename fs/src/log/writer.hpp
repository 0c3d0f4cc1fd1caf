// The changes to an open log, in the order that makes each safe against a crash.
//
//   append   Write the frame, then sync it. A crash can tear only this frame.
//   start    Make the new segment under a temporary name, sync it, rename it, and sync the folder.
//            Then name it in the manifest. Until then it is empty, and recovery removes it.
//   drop     Take the segment out of the manifest, which is what drops it. Then remove its file.
//            If that fails, each later drop and each recovery tries again.
//   close    Record in the manifest that the newest segment ends where it does.
//
// Each update of the manifest is synced, and records how much of the newest segment is synced. So a
// manifest that no longer lists a segment insists on the appends that replaced it.
//
// After a failed sync nothing is changed any more, since the disk may not hold what reads return.
#pragma once

#include "fs/src/log/folder.hpp"
#include "fs/src/log/layout.hpp"
#include "fs/src/log/manifest.hpp"

#include <algorithm>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

namespace weft::fs::detail {

/// For one thread at a time. The members that change the log block, and throw `disk_failure`.
/// Unless the writer is then `broken`, the log is as it was.
class log_writer {
 public:
  struct segment {
    segment_header header;
    segment_mark end;
  };

  /// Marks the log as open in its manifest, and then removes the segments numbered in `leftovers`
  /// if it can. All of `segments` must be on the disk.
  log_writer(const log_folder& folder, const manifest_head& head, std::deque<segment> segments,
             std::vector<std::uint64_t> leftovers);

  /// Fills in the frame's header, then writes and syncs the frame.
  void append(std::string& frame);
  void start_segment();
  void drop_oldest_segment();
  void close();

  /// What `read_segment` needs in order to read the oldest segment, unless it is the only one.
  [[nodiscard]] std::optional<segment_layout> oldest() const noexcept;

  [[nodiscard]] const disk_failure& broken() const noexcept { return broken_; }
  [[nodiscard]] std::size_t segment_count() const noexcept { return segments_.size(); }
  [[nodiscard]] std::uint64_t newest_size() const noexcept { return segments_.back().end.size; }
  [[nodiscard]] std::uint64_t largest_size() const noexcept {
    return std::max(largest_older_, newest_size());
  }
  [[nodiscard]] std::uint64_t size() const noexcept { return older_size_ + newest_size(); }

 private:
  void measure_older_segments() noexcept;
  void require_unbroken() const;
  void break_unless(weft::detail::function_ref<void()> step);
  void update_manifest(const manifest_head& head);
  void write_ahead(std::uint64_t end, std::size_t frame_size) noexcept;
  void cut_to_end();
  void remove_leftovers() noexcept;

  const log_folder& folder_;
  log_file manifest_;
  manifest_head head_;
  std::deque<segment> segments_;  // oldest first
  std::uint64_t older_size_ = 0;  // of all but the newest
  std::uint64_t largest_older_ = 0;
  log_file newest_;
  std::uint64_t newest_file_size_;  // with the zeros that were written ahead
  // Dropped segments whose files are still there. It has room for all of `segments_` too, so that
  // a drop never allocates.
  std::vector<std::uint64_t> leftovers_;
  disk_failure broken_;
};

}  // namespace weft::fs::detail
