#include <weft/core/local_timer.hpp>

#include <weft/core/detail/panic.hpp>
#include "core/src/fiber/scheduler.hpp"

namespace weft {

local_timer::local_timer(std::function<void()> callback)
    : owner_(detail::scheduler::pinned("local_timer")), callback_(std::move(callback)) {
  timer_.target = this;
  timer_.expire = [](void* self) noexcept {
    try {
      static_cast<local_timer*>(self)->callback_();
    } catch (...) {
      detail::report_unobserved("a local_timer's callback", std::current_exception());
    }
  };
}

local_timer::~local_timer() {
  if (timer_.linked()) cancel();
}

inline detail::timer_wheel& local_timer::wheel() const noexcept {
  detail::scheduler& here = detail::scheduler::pinned("local_timer");
  if (&here != &owner_) detail::refuse_other_core("a local_timer");
  return here.shard().timers();
}

void local_timer::arm_at(time_point when) noexcept {
  detail::timer_wheel& timers = wheel();
  timers.cancel(timer_);
  timers.arm(timer_, when);
}

bool local_timer::cancel() noexcept {
  return wheel().cancel(timer_);
}

bool local_timer::armed() const noexcept {
  static_cast<void>(wheel());
  return timer_.linked();
}

}  // namespace weft
