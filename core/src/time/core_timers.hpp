// A core's two timer wheels: one that only it touches, and one that other cores may touch too.
#pragma once

#include <weft/core/detail/spin_lock.hpp>
#include <weft/core/detail/timer_wheel.hpp>
#include "core/src/time/mobile_timers.hpp"

#include <algorithm>
#include <cstddef>

namespace weft::detail {

class core_timers {
 public:
  explicit core_timers(bool fibers_move) noexcept : mobile_(fibers_move) {}

  /// Every timer in this wheel is a `callback_timer`.
  [[nodiscard]] timer_wheel& local() noexcept { return local_; }
  [[nodiscard]] mobile_timers& mobile() noexcept { return mobile_; }

  [[nodiscard]] time_point next_due() const noexcept {
    return std::min(local_.next_due(), mobile_.next_due());
  }

  /// Runs the callbacks of the local timers that are due.
  void fire_local(time_point now) noexcept {
    while (timer_node* due = local_.pop_due(now)) {
      const auto& timer = *static_cast<callback_timer*>(due);
      timer.expire(timer.target);
    }
  }

  /// Any thread may ask how many timers are pending.
  [[nodiscard]] std::size_t size() const noexcept { return local_.size() + mobile_.size(); }

 private:
  timer_wheel local_;
  alignas(cache_line) mobile_timers mobile_;
};

}  // namespace weft::detail
