// The order in which a core runs its ready fibers: the LIFO slot, at most three times in a row,
// then the pinned and the movable queue by turns.
//
// Each scheduling group has a *lane* with those two queues. One lane is active, which between
// slices is the default group's. The slot is only for a fiber of that lane. The active lane is
// moved to a fixed place, so that a switch need not look for it.
//
// All of it belongs to the owning core, except that a thief may empty the slot while the fiber in
// it is tagged as stealable. The owner's release store of a tagged fiber pairs with the thief's
// acquire, and the owner takes a tagged fiber by exchange, so only one of them gets it.
#pragma once

#include <weft/core/detail/fiber_record.hpp>
#include "core/src/fiber/host.hpp"
#include "core/src/group/group_set.hpp"
#include "core/src/support/prefetch.hpp"

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

namespace weft::detail {

class run_queue {
 public:
  /// From now on, movable fibers go to `queue`, or stay out of thieves' reach if that is null.
  /// Those that are ready already follow, in their order.
  void share_through(shared_run_queue* queue) noexcept;

  // These are about all lanes.

  void push_back(fiber_record& fiber) noexcept {
    if (fiber.group != direct_group_) [[unlikely]] {
      return sort_in(fiber);
    }
    push_to(active_, fiber.group, fiber);
  }

  /// Puts `fiber` in the slot, and the fiber that was there at the back of its queue. A fiber of
  /// the background, or of another group than the active one, goes to the back of its own.
  void push_next(fiber_record& fiber) noexcept {
    if (fiber.group != direct_group_) [[unlikely]] {
      return sort_in(fiber);
    }
    fiber_record* displaced = take_slot();
    const bool stealable = fiber.movable && shared_ != nullptr;
    slot_.store(reinterpret_cast<std::uintptr_t>(&fiber) | (stealable ? stealable_tag : 0),
                std::memory_order_release);
    if (displaced != nullptr) {
      push_back(*displaced);
    } else if (shared_ != nullptr) {
      shared_->slot_filled(direct_group_);
    }
  }

  /// Makes `fiber` the next of its group to run, and out of thieves' way at least until then.
  void keep(fiber_record& fiber) noexcept;

  /// Between slices, false means that no lane but the default one has a fiber.
  [[nodiscard]] bool may_have_other_groups() const noexcept { return other_lanes_ != 0; }

  /// The groups that have a fiber to run. With `unpinned`, the pinned queues do not count.
  [[nodiscard]] group_set ready_groups(bool unpinned) noexcept;

  /// It must be called between slices.
  [[nodiscard]] std::size_t foreground_size() const noexcept {
    std::size_t total = (slot_taken() ? 1 : 0) + size_of(active_, default_index);
    for_each_group(other_lanes_ & named_groups,
                   [&](group_index group) { total += size_of(inactive_[group], group); });
    return total;
  }

  /// It must be called between fibers.
  void activate(group_index group) noexcept;

  /// Any core may ask.
  [[nodiscard]] group_index active_group() const noexcept { return active_group_; }

  /// Moves the background fibers that have been lifted to the default lane, if the runtime's count
  /// of `lifts` has changed. lock_holder.hpp describes that.
  void lift_lock_holders(std::uint64_t lifts) noexcept;

  /// Any core may ask.
  [[nodiscard]] std::uint64_t lifts_seen() const noexcept { return lifts_seen_; }

  // These are about the active lane.

  [[nodiscard]] bool slot_taken() const noexcept {
    return slot_.load(std::memory_order_relaxed) != 0;
  }

  [[nodiscard]] bool empty() const noexcept {
    return !slot_taken() && size_of(active_, active_group_) == 0;
  }

  /// Whether it may have a fiber to run while the pinned ones cannot.
  [[nodiscard]] bool has_unpinned() const noexcept {
    return slot_taken() || has_movable(active_, active_group_);
  }

  /// Returns a pinned fiber that cannot run yet to the front of its queue, and takes a movable one
  /// if there is any.
  fiber_record* swap_for_movable(fiber_record& pinned) noexcept {
    active_.pinned.push_front(pinned);
    ++active_.private_size;
    return pop_movable(active_, active_group_);
  }

  /// Takes the fiber in the slot. Returns null if there is none, or if it has to go behind the
  /// queued ones.
  fiber_record* pop_slot() noexcept {
    if (fiber_record* latest = take_slot()) {
      return ++slot_streak_ <= longest_slot_streak ? latest : end_streak_unless_alone(*latest);
    }
    slot_streak_ = 0;
    return nullptr;
  }

  fiber_record* pop_queued() noexcept {
    if (active_.pinned.empty()) return pop_movable(active_, active_group_);
    if (shared_ != nullptr || !active_.movable.empty()) [[unlikely]] {
      active_.pinned_first = !active_.pinned_first;
      if (fiber_record* fiber =
              active_.pinned_first ? nullptr : pop_movable(active_, active_group_))
        return fiber;
    }
    return pop_private(active_, active_.pinned);
  }

  /// Takes the fiber in the slot if it may be stolen. Any core may call this.
  fiber_record* steal_slot() noexcept {
    std::uintptr_t content = slot_.load(std::memory_order_relaxed);
    const bool won = (content & stealable_tag) != 0 &&
                     slot_.compare_exchange_strong(content, 0, std::memory_order_acquire);
    return won ? untag(content) : nullptr;
  }

 private:
  static constexpr std::uintptr_t stealable_tag = 1;
  static constexpr unsigned longest_slot_streak = 3;

  struct lane {
    fiber_queue pinned;
    fiber_queue movable;  // It is empty while there is a shared queue.
    std::size_t private_size = 0;
    bool pinned_first = false;
  };

  static fiber_record* untag(std::uintptr_t content) noexcept {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return reinterpret_cast<fiber_record*>(content & ~stealable_tag);
  }

  [[nodiscard]] lane& lane_of(group_index group) noexcept {
    return group == active_group_ ? active_ : inactive_[group];
  }

  [[nodiscard]] std::size_t size_of(const lane& own, group_index group) const noexcept {
    return own.private_size + (shared_ != nullptr ? shared_->size(group) : 0);
  }

  [[nodiscard]] bool has_movable(const lane& own, group_index group) const noexcept {
    return shared_ != nullptr ? shared_->size(group) != 0 : !own.movable.empty();
  }

  void push_to(lane& own, group_index group, fiber_record& fiber) noexcept {
    if (fiber.movable && shared_ != nullptr) {
      shared_->push(fiber, group);
    } else {
      (fiber.movable ? own.movable : own.pinned).push_back(fiber);
      ++own.private_size;
    }
  }

  /// Inlined, it would make every switch save more registers.
  [[gnu::noinline]] fiber_record* end_streak_unless_alone(fiber_record& latest) noexcept {
    slot_streak_ = 0;
    if (empty()) return &latest;
    push_back(latest);
    return nullptr;
  }

  static void move_lane(lane& from, lane& to) noexcept;
  void sort_in(fiber_record& fiber) noexcept;
  group_index lane_for(const fiber_record& fiber) noexcept;

  fiber_record* take_slot() noexcept {
    const std::uintptr_t content = slot_.load(std::memory_order_relaxed);
    if ((content & stealable_tag) != 0) return untag(slot_.exchange(0, std::memory_order_relaxed));
    if (content != 0) slot_.store(0, std::memory_order_relaxed);
    return untag(content);
  }

  fiber_record* pop_movable(lane& own, group_index group) noexcept {
    if (shared_ != nullptr) return shared_->pop(group);
    return own.movable.empty() ? nullptr : pop_private(own, own.movable);
  }

  /// Takes the first fiber, and prefetches the one after it.
  static fiber_record* pop_private(lane& own, fiber_queue& queue) noexcept {
    --own.private_size;
    fiber_record* const fiber = queue.pop_front();
    prefetch_to_write(fiber->next);
    return fiber;
  }

  std::atomic<std::uintptr_t> slot_{0};
  lane active_;
  shared_run_queue* shared_ = nullptr;
  std::uint64_t slot_streak_ = 0;
  relaxed<group_index> active_group_{default_index};
  /// The active group, or none if that is the background, whose fibers may have to be lifted.
  group_index direct_group_ = default_index;
  /// The lanes other than the default one that may have a fiber. `ready_groups` drops empty ones.
  group_set other_lanes_ = 0;
  relaxed<std::uint64_t> lifts_seen_;
  std::array<lane, most_groups> inactive_;
};

}  // namespace weft::detail
