// The order in which a core runs its ready fibers: the LIFO slot, at most three times in a row,
// then the pinned and the movable queue by turns.
//
// All of it belongs to the owning core, except that a thief may empty the slot while the fiber in
// it is tagged as stealable. The owner's release store of a tagged fiber pairs with the thief's
// acquire, and the owner takes a tagged fiber by exchange, so only one of them gets it.
#pragma once

#include <weft/core/detail/fiber_record.hpp>
#include "core/src/fiber/host.hpp"
#include "core/src/support/prefetch.hpp"

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace weft::detail {

class run_queue {
 public:
  /// From now on, movable fibers go to `queue`, or stay out of thieves' reach if that is null.
  /// Those that are ready already follow, in their order.
  void share_through(shared_run_queue* queue) noexcept {
    if (queue == shared_) return;
    fiber_record* const latest = take_slot();
    fiber_queue waiting;
    while (fiber_record* fiber = pop_movable()) waiting.push_back(*fiber);
    shared_ = queue;
    while (fiber_record* fiber = waiting.pop_front()) push_back(*fiber);
    if (latest != nullptr) push_next(*latest);
  }

  [[nodiscard]] bool slot_taken() const noexcept {
    return slot_.load(std::memory_order_relaxed) != 0;
  }

  [[nodiscard]] std::size_t size() const noexcept {
    return (slot_taken() ? 1 : 0) + private_size_ + (shared_ != nullptr ? shared_->size() : 0);
  }

  [[nodiscard]] bool empty() const noexcept {
    return !slot_taken() && private_size_ == 0 && (shared_ == nullptr || shared_->size() == 0);
  }

  /// Whether it may have a fiber to run while the pinned ones cannot.
  [[nodiscard]] bool has_unpinned() const noexcept {
    return slot_taken() || !movable_.empty() || (shared_ != nullptr && shared_->size() != 0);
  }

  /// Returns a pinned fiber that cannot run yet to the front of its queue, and takes a movable one
  /// if there is any.
  fiber_record* swap_for_movable(fiber_record& pinned) noexcept {
    pinned_.push_front(pinned);
    ++private_size_;
    return pop_movable();
  }

  void push_back(fiber_record& fiber) noexcept {
    if (fiber.movable && shared_ != nullptr) {
      shared_->push(fiber);
    } else {
      (fiber.movable ? movable_ : pinned_).push_back(fiber);
      ++private_size_;
    }
  }

  /// Puts `fiber` in the slot, and the fiber that was there at the back of its queue.
  void push_next(fiber_record& fiber) noexcept {
    fiber_record* displaced = take_slot();
    const bool stealable = fiber.movable && shared_ != nullptr;
    slot_.store(reinterpret_cast<std::uintptr_t>(&fiber) | (stealable ? stealable_tag : 0),
                std::memory_order_release);
    if (displaced != nullptr) {
      push_back(*displaced);
    } else if (shared_ != nullptr) {
      shared_->slot_filled();
    }
  }

  /// Takes the fiber in the slot. Returns null if there is none, or if it has to go behind the
  /// queued ones.
  fiber_record* pop_slot() noexcept {
    if (fiber_record* latest = take_slot()) {
      if (++slot_streak_ <= longest_slot_streak || empty()) return latest;
      push_back(*latest);
    }
    slot_streak_ = 0;
    return nullptr;
  }

  fiber_record* pop_queued() noexcept {
    pinned_first_ = !pinned_first_;
    if (pinned_.empty()) return pop_movable();
    if (fiber_record* fiber = pinned_first_ ? nullptr : pop_movable()) return fiber;
    return pop_private(pinned_);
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

  static fiber_record* untag(std::uintptr_t content) noexcept {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return reinterpret_cast<fiber_record*>(content & ~stealable_tag);
  }

  fiber_record* take_slot() noexcept {
    const std::uintptr_t content = slot_.load(std::memory_order_relaxed);
    if ((content & stealable_tag) != 0) return untag(slot_.exchange(0, std::memory_order_relaxed));
    if (content != 0) slot_.store(0, std::memory_order_relaxed);
    return untag(content);
  }

  fiber_record* pop_movable() noexcept {
    if (shared_ != nullptr) return shared_->pop();
    return movable_.empty() ? nullptr : pop_private(movable_);
  }

  /// Takes the first fiber, and prefetches the one after it.
  fiber_record* pop_private(fiber_queue& queue) noexcept {
    --private_size_;
    fiber_record* const fiber = queue.pop_front();
    prefetch_to_write(fiber->next);
    return fiber;
  }

  std::atomic<std::uintptr_t> slot_{0};
  fiber_queue pinned_;
  fiber_queue movable_;
  shared_run_queue* shared_ = nullptr;
  std::size_t private_size_ = 0;
  std::uint64_t slot_streak_ = 0;
  bool pinned_first_ = false;
};

}  // namespace weft::detail
