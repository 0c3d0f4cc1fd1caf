// What one core does with operations.
//
// `run` applies them to the keys at once. Writes that must be synced first, or must happen all or
// not at all, are staged, where only later staged operations see them, and are then committed or
// discarded. So a read never sees what a crash could take back, and a refused write leaves no
// trace.
#pragma once

#include "kv/keys/keyspace.hpp"
#include "kv/keys/operation.hpp"
#include "kv/keys/staged_writes.hpp"

#include <optional>

namespace weft::kv {

/// Operations come as a chain, which is linked by `next_on_shard`.
class shard {
 public:
  explicit shard(memory_budget& memory) : keys_(memory) {}

  /// Writes may be run only while the shard is not `staging`.
  void run(operation* first, wall_time now) noexcept;

  /// The shard is `staging` from the first call until `commit` or
  /// `discard`. It throws `std::bad_alloc`, and must then be discarded.
  ///
  /// The log promises its readers that a key which had expired by `logged_until` is gone for good.
  /// If the clock has been set back, such a key may be alive, and a new expiry then counts as a new
  /// value.
  void stage(operation* first, wall_time now, wall_time logged_until);
  void commit(log_mark mark) noexcept;
  void discard() noexcept;

  [[nodiscard]] bool staging() const noexcept { return staged_at_.has_value(); }
  [[nodiscard]] const staged_writes& staged() const noexcept { return staged_; }

  void add_watch(watch& added, wall_time now);
  void remove_watch(const watch& removed) noexcept { keys_.remove_watch(removed); }

  /// Whether the key has changed or expired since the watch began, or a staged write will change
  /// it.
  [[nodiscard]] bool has_changed(const watch& watched, wall_time now) noexcept;

  /// For recovery and compaction.
  [[nodiscard]] keyspace& keys() noexcept { return keys_; }

  /// Calls `visit(item)` for a chain of items that each have a `subject`, a few at a time, so that
  /// the cache misses of their keys overlap.
  template <class Item>
  void for_each(Item* next, const auto& visit) {
    constexpr int look_ahead = 16;
    while (next != nullptr) {
      Item* end = next->next_on_shard;
      if (end != nullptr) {
        end = next;
        for (int count = 0; count < look_ahead && end != nullptr;
             ++count, end = end->next_on_shard) {
          if (const partition* home = home_of(*end)) home->prefetch_slot(end->subject);
        }
        for (Item* each = next; each != end; each = each->next_on_shard) {
          if (const partition* home = home_of(*each)) home->prefetch_entry(each->subject);
        }
      }
      for (; next != end; next = next->next_on_shard) visit(*next);
    }
  }

 private:
  class direct_view;
  class staged_view;

  /// Null for an item that is about no one key, and so has no name.
  [[nodiscard]] const partition* home_of(const auto& item) const noexcept {
    if (item.subject.name.empty()) return nullptr;
    return keys_.at(item.subject.database).partition_for(item.subject.position);
  }

  void advance_clock(wall_time now) noexcept;

  keyspace keys_;
  staged_writes staged_{keys_};
  wall_time clock_ = 0;
  std::optional<wall_time> staged_at_;
};

}  // namespace weft::kv
