// Keeps the log within twice the size of the live data.
//
// It frees the oldest segment: the keys whose present data is there are appended again, and it is
// dropped. Its erases, flushes and new expiries can go with it, since nothing older is left for
// them to act on. So it needs room for one segment only, and a crash at any moment loses no
// progress.
//
// The oldest segments may all be live, and then all the live data must be copied before anything is
// gained. So it starts at 1.75 times, and from there on works through eight bytes of old log for
// each byte that is written. It runs on the writer's fiber, so writers wait for it, and the log
// grows by at most an eighth of the live data meanwhile.
#pragma once

#include "kv/keys/shard_work.hpp"
#include "kv/storage/journal.hpp"

#include <span>
#include <vector>

namespace weft::kv {

class compactor {
 public:
  compactor(sharded<shard>& shards, journal& disk);

  /// Called in shard context, when the writer has changed that shard.
  void note_live_data(unsigned number, const tally& sums) noexcept;

  /// Does what is due after that many bytes were written, which may be none.
  void keep_pace(std::uint64_t written) noexcept;

  /// When `keep_pace` should be called again, if nothing is written before.
  [[nodiscard]] time_point next_turn() const noexcept;

 private:
  /// A `put` in the oldest segment.
  struct old_put {
    key subject;
    old_put* next_on_shard = nullptr;
    std::size_t size = 0;
    log_mark mark = 0;
    bool copied = false;
  };

  /// Whether the log's waste is more than `quarters` fourths of the live data.
  [[nodiscard]] bool wastes_more_than(std::uint64_t quarters) const noexcept;
  [[nodiscard]] bool over_bound() const noexcept;

  void measure_live_data();
  fs::result<void> compact(std::uint64_t written);
  fs::result<void> free_oldest_segment();
  fs::result<void> copy_forward(std::span<old_put> puts);
  void visit_on_shards(std::span<old_put> puts, const auto& visit);

  sharded<shard>& shards_;
  journal& disk_;
  std::vector<std::uint64_t> live_bytes_;  // what each shard's keys would take in the log
  time_point measured_at_;
  time_point paused_until_;
  std::int64_t debt_ = 0;  // bytes of old log to work through
  std::uint64_t written_on_full_disk_ = 0;
};

}  // namespace weft::kv
