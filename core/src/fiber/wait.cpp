#include <weft/core/detail/wait.hpp>

#include <weft/core/detail/panic.hpp>
#include <weft/core/detail/scheduler.hpp>

#include <fmt/core.h>

namespace weft::detail {
namespace {

bool park_pinned_until(scheduler& here, ticket waiting, time_point deadline) noexcept {
  callback_timer timer;
  timer.target = waiting.fiber;
  timer.expire = [](void* target) noexcept {
    auto& fiber = *static_cast<fiber_record*>(target);
    if (fiber.state.interrupt()) scheduler::make_ready(fiber);
  };
  here.local_timeouts.arm(timer, deadline);
  here.park(waiting.generation);
  return !here.local_timeouts.cancel(timer);
}

bool park_movable_until(scheduler& here, ticket waiting, time_point deadline) noexcept {
  mobile_timers& wheel = here.mobile_timeouts;
  mobile_timers::timeout timer;
  timer.fiber = waiting.fiber;
  wheel.arm(timer, deadline);
  here.park(waiting.generation);
  return !wheel.cancel(timer);
}

}  // namespace

void refuse_in_shard_context(const char* operation) noexcept {
  panic(fmt::format(
      "{} needs a fiber, but this code runs in shard context, which cannot suspend (inside a "
      "call(), a local_timer's callback or a foreign_ptr's deletion): do it before "
      "or after that, spawn a fiber for it, or use call_in_fiber()",
      operation));
}

bool wait::park_until(time_point deadline) const noexcept {
  scheduler& here = *fiber().home;
  return fiber().movable ? park_movable_until(here, ticket_, deadline)
                         : park_pinned_until(here, ticket_, deadline);
}

}  // namespace weft::detail
