// The background fibers that hold a semaphore or wait for it. While a foreground fiber waits for
// it too, they are pressed, and so run in the default group: see core/src/group/lock_holder.hpp.
#pragma once

#include <weft/core/detail/fiber_record.hpp>
#include <weft/core/detail/intrusive_list.hpp>
#include <weft/core/detail/pooled.hpp>
#include <weft/core/detail/waiter_list.hpp>

namespace weft::detail {

struct lock_claim : list_link, pooled {
  lock_holder* holder = nullptr;
  bool is_granted = false;
  /// Whether its wait presses as a foreground fiber's does, since it is lifted for another lock.
  bool presses = false;
};

/// The semaphore's lock must be held for every member but `make_for`.
class lock_claims {
 public:
  lock_claims() noexcept = default;
  lock_claims(const lock_claims&) = delete;
  lock_claims& operator=(const lock_claims&) = delete;
  ~lock_claims() {
    while (lock_claim* left = claims_.front()) remove(*left);
  }

  /// Gives null if `fiber` is not in the background, or there is no memory.
  static lock_claim* make_for(fiber_record* fiber) noexcept {
    return fiber != nullptr && fiber->group == background_index ? make(*fiber) : nullptr;
  }

  [[nodiscard]] bool empty() const noexcept { return claims_.empty(); }
  void add(lock_claim& claim, wake_guard& held) noexcept;
  void remove(lock_claim& claim) noexcept;

  /// For a lock, which has no permit to say whose claim ends. It removes the calling fiber's, or if
  /// the lock `is_free`, all that were granted, since another fiber may unlock it.
  void remove_for_unlock(bool is_free) noexcept;

  /// A wait that presses is between these two.
  void press(wake_guard& held) noexcept;
  void relieve() noexcept;

  /// How many times this lock is pressing `holder`.
  [[nodiscard]] unsigned pressure_on(const lock_holder* holder) const noexcept;

 private:
  static lock_claim* make(fiber_record& fiber) noexcept;

  intrusive_list<lock_claim> claims_;
  unsigned pressing_ = 0;
};

}  // namespace weft::detail
