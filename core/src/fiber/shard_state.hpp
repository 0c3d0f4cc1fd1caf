// What one core's lease covers in the scheduler, and the owner's view of that lease.
//
// The lease covers the core's `sharded<T>` instances, pinned fibers, local timers, local channels
// and foreign pointers. The owner takes it when it needs any of those, and lets go when it enters a
// mobile fiber or runs out of work. That is safe because a mobile fiber reaches a shard only by a
// call. While nothing is borrowed, the owner holds the lease for good and never touches it.
#pragma once

#include <weft/core/detail/fiber_record.hpp>
#include <weft/core/detail/relaxed.hpp>
#include <weft/core/detail/spin_lock.hpp>
#include <weft/core/detail/timer_wheel.hpp>
#include "core/src/fiber/shard_lease.hpp"

#include <algorithm>
#include <cstdint>
#include <utility>

namespace weft::detail {

class shard_state {
 public:
  shard_state() noexcept { static_cast<void>(lease_.take()); }

  // For the owner.

  /// Whether this core lends its shard, and borrows those of others.
  [[nodiscard]] bool lends() const noexcept { return lends_; }

  /// It must be called between fibers. If the lease is away, the owner keeps it once it is back.
  void lend(bool to_others, time_point now) noexcept {
    if (std::exchange(lends_, to_others) == to_others) return;
    if (is_held()) tenure_ = tenure_once_taken();
    to_others ? let_go() : static_cast<void>(take(now));
  }

  [[nodiscard]] bool is_held() const noexcept { return tenure_ != tenure::let_go; }

  /// Whether the owner was refused the lease, and has not had it since.
  [[nodiscard]] bool is_away() const noexcept { return away_; }

  /// Whether `fiber` can run without a `take` or a `let_go`.
  [[nodiscard]] bool suits(const fiber_record& fiber) const noexcept {
    return static_cast<std::uint8_t>(tenure_) != static_cast<std::uint8_t>(fiber.declared_mobile);
  }

  /// True if the owner holds the lease now. After a refusal only `tend` tries again, at the start
  /// of a turn, so that no pinned fiber overtakes the calls which the owner could not answer.
  [[nodiscard]] bool take(time_point now) noexcept {
    return is_held() || (!away_ && try_to_take(now));
  }

  void let_go() noexcept {
    if (tenure_ != tenure::held) return;
    due_ = timers_.next_due();
    tenure_ = tenure::let_go;
    lease_.let_go();
  }

  /// When the owner must next call `tend`.
  [[nodiscard]] time_point next_due() const noexcept {
    if (is_held()) return timers_.next_due();
    if (lease_.is_back()) return {};
    return away_ ? never : due_;
  }

  /// Takes a lease that has come back, and runs the callbacks of the timers that are due.
  void tend(time_point now) noexcept {
    if (!is_held() && (next_due() > now || !try_to_take(now))) return;
    while (timer_node* due = timers_.pop_due(now)) {
      const auto& timer = *static_cast<callback_timer*>(due);
      timer.expire(timer.target);
    }
  }

  // For borrowers.

  [[nodiscard]] shard_lease& lease() noexcept { return lease_; }

  /// How long the owner had been waiting for the lease at that time.
  [[nodiscard]] duration wait_until(time_point when) const noexcept {
    return when - std::min(refused_at_.get(), when);
  }

  // For whoever holds the lease.

  /// Every timer in this wheel is a `callback_timer`. Any thread may ask for its size.
  [[nodiscard]] timer_wheel& timers() noexcept { return timers_; }
  [[nodiscard]] const timer_wheel& timers() const noexcept { return timers_; }

  /// Whether a timer is due before the owner expects one.
  [[nodiscard]] bool has_earlier_timer() const noexcept { return timers_.next_due() < due_; }

 private:
  /// The first two equal the value of `declared_mobile` that they do not suit.
  enum class tenure : std::uint8_t { let_go = 0, held = 1, for_good = 2 };

  [[nodiscard]] tenure tenure_once_taken() const noexcept {
    return lends_ ? tenure::held : tenure::for_good;
  }

  bool try_to_take(time_point now) noexcept {
    away_ = !lease_.take();
    refused_at_ = away_ ? std::min(refused_at_.get(), now) : never;
    if (!away_) tenure_ = tenure_once_taken();
    return !away_;
  }

  tenure tenure_ = tenure::for_good;
  bool lends_ = false;
  bool away_ = false;

  alignas(cache_line) shard_lease lease_;
  relaxed<time_point> refused_at_{never};
  time_point due_ = never;  // Only the owner writes it, and only while it holds the lease.
  timer_wheel timers_;
};

}  // namespace weft::detail
