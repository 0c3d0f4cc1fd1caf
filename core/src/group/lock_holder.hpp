// What a background fiber shares with the locks that it holds, so that a foreground fiber which
// waits for one of them can lift it into the default group. The background fibers that it starts
// while it holds a lock share it too, since it may be waiting for them.
//
// It is apart from the fiber's record because a permit may outlive its fiber. `lock_` guards all
// fields, and is taken after a semaphore's lock.
//
//   a core that queues the fiber or its call       a lock that a foreground fiber waits for
//   if a lock presses, takes the default lane      1. counts itself as pressing
//                                                  2. adds one to the runtime's count of lifts
//
// Each side takes its steps under the lock. So either the core sees the press, or it sees the count
// change later, and then goes through its background work again. It is awake, since it has that
// work.
#pragma once

#include <weft/core/detail/fiber_record.hpp>
#include <weft/core/detail/pooled.hpp>
#include <weft/core/detail/spin_lock.hpp>
#include <weft/core/detail/waiter_list.hpp>

#include <atomic>
#include <cstdint>

namespace weft::detail {

class lock_holder : public pooled {
 public:
  /// It rings once, when the running fiber is lifted for any lock but `awaited`. A fiber has one
  /// while it waits behind other background work, which it must then hurry.
  class alarm : public waiter {
   public:
    /// `awaited` presses the holder `pressing_already` times.
    alarm(fiber_record& self, const void* awaited, unsigned pressing_already) noexcept;
    ~alarm();

    std::atomic<bool> has_rung{false};  ///< The fiber's interrupt orders it.

   private:
    lock_holder& holder_;
  };

  explicit lock_holder(std::atomic<std::uint64_t>& lifts) noexcept : lifts_(&lifts) {}

  /// The caller must hold `fiber`, or a call that it waits for.
  [[nodiscard]] static bool is_lifted(const fiber_record& fiber) noexcept {
    return fiber.holder != nullptr && fiber.holder->is_pressed();
  }

  /// `lock` is the one that presses, and `held` guards that.
  void press(const void* lock, wake_guard& held) noexcept;
  void relieve() noexcept;

  /// Gives this object for a new fiber, or null if it has no claim.
  [[nodiscard]] lock_holder* share() noexcept;

  void add_claim() noexcept;

  // These two may destroy the object.
  void drop_claim() noexcept;
  void fiber_ends() noexcept;

 private:
  [[nodiscard]] bool is_pressed() noexcept;

  spin_lock lock_;
  unsigned fibers_ = 1;
  unsigned claims_ = 0;
  unsigned pressing_ = 0;
  std::atomic<std::uint64_t>* lifts_;
  intrusive_list<alarm> alarms_;  // Each one's `item` is the lock that it ignores.
};

}  // namespace weft::detail
