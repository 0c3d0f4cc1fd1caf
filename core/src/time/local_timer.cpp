#include <weft/core/local_timer.hpp>

#include <weft/core/detail/panic.hpp>
#include "core/src/fiber/scheduler.hpp"

#include <fmt/core.h>

namespace weft {
namespace {

[[noreturn, gnu::cold]] void refuse_other_core(const detail::scheduler& here) noexcept {
  detail::panic(fmt::format(
      "a local_timer was used on core {}, which did not make it: reach it with call(), or from a "
      "fiber spawned with weft::on_core()",
      here.settings().core));
}

}  // namespace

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
  if (&here != &owner_) refuse_other_core(here);
  return here.timers().local();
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
