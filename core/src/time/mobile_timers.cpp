#include "core/src/time/mobile_timers.hpp"

#include <mutex>

namespace weft::detail {

void mobile_timers::arm(timeout& timer, time_point deadline) noexcept {
  const std::lock_guard hold(lock_);
  wheel_.arm(timer, deadline);
  publish();
}

bool mobile_timers::cancel(timeout& timer) noexcept {
  const std::lock_guard hold(lock_);
  if (!wheel_.cancel(timer)) return false;
  publish();
  return true;
}

void mobile_timers::fire_due(time_point now, fiber_queue& woken) noexcept {
  if (next_due() > now) return;
  const std::unique_lock hold(lock_, std::try_to_lock);
  if (!hold) return;
  while (timer_node* due = wheel_.pop_due(now)) {
    fiber_record& fiber = *static_cast<timeout*>(due)->fiber;
    if (fiber.state.interrupt()) woken.push_back(fiber);
  }
  publish();
}

}  // namespace weft::detail
