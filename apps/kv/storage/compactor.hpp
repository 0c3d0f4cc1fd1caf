// Keeps the log within twice the size of the live data.
//
// It frees the oldest segment: the keys whose present data is there are appended again, and it is
// dropped. Its erases, flushes and new expiries can go with it, since nothing older is left for
// them to act on. So it needs room for one segment only, and a crash at any moment loses no
// progress.
//
// A background fiber does that from about 1.7 times on. If it falls behind, the writer does it too.
// The oldest segments may all be live, and then all the live data must be copied before anything is
// gained. So the writer starts at 1.75 times, and from there on works through eight bytes of old
// log for each byte that is written. The log grows by at most an eighth of the live data meanwhile.
//
// `freeing_` is held by whichever of the two is freeing a segment. `log_turn` is taken after it,
// and guards the journal and the other fields. The background reads a segment without that, so
// writes go on. While the writer waits for either lock, the background fiber runs in the writer's
// group.
#pragma once

#include <weft/core/event.hpp>
#include <weft/core/mutex.hpp>
#include <weft/core/spawn.hpp>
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

  /// The writer calls this after it has written that many bytes, and let go of `log_turn`.
  void keep_pace(std::uint64_t written) noexcept;

  /// The writer holds it from staging a group until it has committed that.
  mutex log_turn;

 private:
  /// A `put` in the oldest segment.
  struct old_put {
    key subject;
    old_put* next_on_shard = nullptr;
    std::size_t size = 0;
    log_mark mark = 0;
    bool copied = false;
  };

  /// Whether the log's waste is more than so many sixteenths of the live data.
  [[nodiscard]] bool wastes_more_than(std::uint64_t sixteenths) const noexcept;
  [[nodiscard]] bool over_bound() const noexcept;
  [[nodiscard]] bool is_worthwhile() const noexcept;
  [[nodiscard]] bool is_paused() const noexcept;

  void measure_live_data();
  void attempt(const auto& work) noexcept;
  bool note_write(std::uint64_t written);
  fs::result<void> catch_up();
  void work_in_background();
  fs::result<void> use_spare_time(time_point& next_look);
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
  bool is_watching_ = false;  // Whether the background will look again without being told.
  mutex freeing_;
  event has_work_;
  task<> background_;
};

}  // namespace weft::kv
