// A timer that needs no fiber.
#pragma once

#include <weft/core/detail/core_base.hpp>
#include <weft/core/detail/timer_wheel.hpp>
#include <weft/core/time.hpp>

#include <functional>

namespace weft {

/// Core-local: only pinned fibers and shard context on the core that made it may use it. It runs
/// its callback in shard context, so the callback must not suspend. The callback may arm the timer
/// again. An exception from the callback is reported.
class local_timer {
 public:
  explicit local_timer(std::function<void()> callback);
  local_timer(const local_timer&) = delete;
  local_timer& operator=(const local_timer&) = delete;

  /// Cancels the timer.
  ~local_timer();

  /// Arming replaces any time that was set before, and never allocates.
  void arm_at(time_point when) noexcept;
  void arm_after(time_span delay) noexcept { arm_at(deadline_after(delay)); }

  /// False if it was not armed.
  bool cancel() noexcept;

  [[nodiscard]] bool armed() const noexcept;

 private:
  [[nodiscard]] detail::timer_wheel& wheel() const noexcept;

  detail::core_base& owner_;
  detail::callback_timer timer_;
  std::function<void()> callback_;
};

}  // namespace weft
