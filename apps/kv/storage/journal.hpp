// The durable log as weft-kv uses it: in segments of one size, and with a reserve for a full disk.
#pragma once

#include <weft/fs/append_log.hpp>
#include <weft/reactor/sharded.hpp>
#include "kv/keys/shard.hpp"
#include "kv/storage/disk_reserve.hpp"
#include "kv/storage/record.hpp"

#include <algorithm>
#include <filesystem>
#include <span>
#include <string>

namespace weft::kv {

/// For one fiber at a time, but for `read_oldest_segment`. All shards share one log, so a write to
/// several is one append and whole after a crash, and one sync serves all cores.
class journal {
 public:
  /// Loads the folder's keys into `shards`. Throws if it cannot.
  journal(sharded<shard>& shards, const std::filesystem::path& folder, std::uint64_t segment_size);

  /// For the records of the next append.
  record_stamp next_stamp(wall_time now) noexcept;

  /// The latest time in any stamp.
  [[nodiscard]] wall_time logged_until() const noexcept { return latest_.time; }

  /// Appends those of `records` that are not empty, and returns their size. Records that make the
  /// data grow are refused unless the reserve is whole. Any others may use it.
  fs::result<std::uint64_t> append(std::span<const std::string> records, bool grows);

  /// Starts a new segment if there is only one, so that nothing more goes to the oldest.
  fs::result<void> seal_oldest_segment();

  /// Another fiber may append meanwhile.
  fs::result<void> read_oldest_segment(fs::append_log::record_visitor visit) {
    return log_.read_oldest_segment(visit);
  }

  /// Returns the segment's size.
  fs::result<std::uint64_t> drop_oldest_segment();

  /// Whether the reserve has been drawn on or could not be filled, and is not yet whole again.
  [[nodiscard]] bool short_of_space() const noexcept { return short_of_space_; }

  /// What deletes may take of the reserve and still leave room to compact a segment.
  [[nodiscard]] std::uint64_t spare_reserve() const noexcept {
    return std::min(segment_size_, log_.size_on_disk()) / 4;
  }

  [[nodiscard]] std::uint64_t segment_size() const noexcept { return segment_size_; }
  [[nodiscard]] const fs::append_log& log() const noexcept { return log_; }

 private:
  fs::result<void> refill_reserve(std::uint64_t coming = 0);
  fs::result<void> using_reserve(std::uint64_t bytes, const auto& write);

  record_stamp latest_;
  fs::append_log log_;
  disk_reserve reserve_;
  std::uint64_t segment_size_;
  bool short_of_space_ = false;
};

/// The record of a shard's staged writes, which is empty if there are none. Each shard stages a
/// flush, but only the first may record it, or it would undo the records before its own.
std::string record_of(const staged_writes& staged, record_stamp stamp, bool with_flushes);

}  // namespace weft::kv
