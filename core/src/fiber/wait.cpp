#include <weft/core/detail/wait.hpp>

#include "core/src/fiber/scheduler.hpp"

namespace weft::detail {
namespace {

bool park_pinned_until(scheduler& here, ticket waiting, time_point deadline) noexcept {
  callback_timer timer;
  timer.target = waiting.fiber;
  timer.expire = [](void* target) noexcept {
    auto& fiber = *static_cast<fiber_record*>(target);
    if (fiber.state.interrupt()) make_ready(fiber);
  };
  here.shard().timers().arm(timer, deadline);
  park(waiting);
  return !here.shard().timers().cancel(timer);
}

bool park_mobile_until(scheduler& here, ticket waiting, time_point deadline) noexcept {
  mobile_timers& wheel = here.timeouts();
  mobile_timers::timeout timer;
  timer.fiber = waiting.fiber;
  wheel.arm(timer, deadline);
  park(waiting);
  return !wheel.cancel(timer);
}

}  // namespace

bool wait::park_until(time_point deadline) const noexcept {
  scheduler& here = *fiber().home;
  return fiber().declared_mobile ? park_mobile_until(here, ticket_, deadline)
                                 : park_pinned_until(here, ticket_, deadline);
}

}  // namespace weft::detail
