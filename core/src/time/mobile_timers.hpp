// A core's timer wheel for the timeouts of mobile fibers.
#pragma once

#include <weft/core/detail/fiber_record.hpp>
#include <weft/core/detail/spin_lock.hpp>
#include <weft/core/detail/timer_wheel.hpp>

#include <atomic>

namespace weft::detail {

/// The timeouts of mobile fibers. The core that owns the wheel arms them. A fiber that has moved
/// cancels its own from its new core, and a thief fires those of a stuck core, all under `lock_`. A
/// fiber always takes the lock before it leaves its wait, which keeps its record alive for
/// `fire_due`.
class mobile_timers {
 public:
  struct timeout : timer_node {
    fiber_record* fiber = nullptr;
  };

  explicit mobile_timers(bool shared) noexcept : lock_(shared) {}

  void arm(timeout& timer, time_point deadline) noexcept;

  /// False if the timer has fired.
  bool cancel(timeout& timer) noexcept;

  /// Interrupts the fibers whose time has come, adding those that need scheduling to `woken`. Does
  /// nothing if somebody else has the lock.
  void fire_due(time_point now, fiber_queue& woken) noexcept;

  /// Only the owner moves this earlier, so the owner never oversleeps on a stale value.
  [[nodiscard]] time_point next_due() const noexcept {
    return next_due_.load(std::memory_order_relaxed);
  }

  [[nodiscard]] std::size_t size() const noexcept { return wheel_.size(); }

 private:
  void publish() noexcept { next_due_.store(wheel_.next_due(), std::memory_order_relaxed); }

  std::atomic<time_point> next_due_{never};
  optional_lock lock_;
  timer_wheel wheel_;
};

}  // namespace weft::detail
