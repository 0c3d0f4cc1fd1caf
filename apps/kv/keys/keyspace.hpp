// One shard's keys as every reader sees them: its databases, their watchers, and their expiry.
//
// A timer starts a background fiber to remove the keys that have expired. If that has not finished
// a moment later, the timer removes them itself, or they could pile up under full load.
#pragma once

#include <weft/core/local_timer.hpp>
#include <weft/core/spawn.hpp>
#include "kv/keys/database.hpp"
#include "kv/memory/memory_budget.hpp"

#include <array>
#include <optional>
#include <unordered_map>

namespace weft::kv {

/// A key that a client watches. The client owns it. From `keyspace::add_watch` to `remove_watch`,
/// only the key's shard writes to it.
struct watch {
  key subject;
  wall_time expires_at = no_expiry;  ///< As it was when the watch began.
  bool touched = false;
};

/// It belongs to one core, and takes that core's partitions.
class keyspace {
 public:
  explicit keyspace(memory_budget& memory);
  ~keyspace();

  [[nodiscard]] database& at(std::uint8_t number) noexcept { return databases_[number]; }
  [[nodiscard]] const database& at(std::uint8_t number) const noexcept {
    return databases_[number];
  }

  // These tell the key's watchers. Call `settle` for the key afterwards.

  void put(const key& named, const content& held, log_mark mark);
  void erase(const key& named) noexcept;
  void retime(const key& named, wall_time expires_at) noexcept;

  /// Gives back the memory that changes to the key have freed, and ends the promises beside it.
  void settle(const key& named) noexcept;

  /// Puts `empty`, which may hold promises, in the place of a database.
  void flush(std::uint8_t number, database empty) noexcept;
  void flush(std::uint8_t number) noexcept { flush(number, database(at(number).range())); }

  void add_watch(watch& added) { watches_.emplace(added.subject.position, &added); }
  void remove_watch(const watch& removed) noexcept;

  /// Whether keys that expire are removed as time passes. It starts as false.
  void allow_sweeping(bool allowed) noexcept;

  /// Removes all keys that had expired at `time`, in one go.
  void sweep_all(wall_time time) noexcept;

  [[nodiscard]] tally sums() const noexcept;

 private:
  void touch(const key& named) noexcept;
  void note_expiry(wall_time expires_at) noexcept;
  wall_time sweep(wall_time time, std::int64_t allowance) noexcept;
  void when_sweep_is_due() noexcept;
  void sweep_in_background() noexcept;
  void sweep_a_little() noexcept;

  /// Returns whether any keys are left that have expired.
  bool sweep_some(std::int64_t allowance) noexcept;
  void arm_sweeper() noexcept;
  void report_memory(std::uint8_t number) noexcept;

  std::array<database, database_count> databases_;
  std::unordered_multimap<key_position, watch*> watches_;

  memory_budget& memory_;
  std::array<std::int64_t, database_count> reported_memory_{};

  bool sweeping_allowed_ = false;
  bool sweep_missed_ = false;
  wall_time next_sweep_ = end_of_time;
  bool is_behind_ = false;  // The timer has gone off, and the sweep is not finished.
  local_timer sweeper_{[this] { when_sweep_is_due(); }};
  task<> background_;
};

}  // namespace weft::kv
