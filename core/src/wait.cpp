#include <weft/core/detail/wait.hpp>

#include <weft/core/detail/panic.hpp>
#include <weft/core/detail/scheduler.hpp>

#include <fmt/core.h>

namespace weft::detail {
namespace {

[[noreturn, gnu::cold]] void refuse_in_shard_context(const char* operation) noexcept {
  panic(fmt::format(
      "{} needs a fiber, but this code runs in shard context, which cannot suspend: do it before "
      "or after the call(), or use call_in_fiber()",
      operation));
}

/// Each of these parks the fiber once, and returns whether its timer has fired.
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

fiber_record& running_fiber(const char* operation) noexcept {
  fiber_record* fiber = scheduler::required(operation).running();
  if (fiber == nullptr) refuse_in_shard_context(operation);
  return *fiber;
}

void spend_budget() noexcept {
  scheduler::current()->spend_budget();
}

bool wait::stopped(stop_level stops_at) const noexcept {
  if (stops_at == stop_level::none) return false;
  return fiber().obeys->level() >= stops_at ||
         (abandoned_ != nullptr && abandoned_->load(std::memory_order_relaxed));
}

wait_status wait::block_until(time_point deadline, stop_level stops_at) noexcept {
  fiber_record& self = fiber();
  self.waits_since = self.home->meter.clock();
  bool expired = false;
  // It switches out even if the wake has come already. Where cores share a CPU, the waker can be
  // first every time, and a fiber that then never suspended would starve its core.
  do {
    if (stopped(stops_at) && !self.state.claimed(ticket_.generation)) return wait_status::cancelled;
    if (expired) return wait_status::timed_out;

    scheduler& here = *self.home;
    if (deadline == never) {
      here.park(ticket_.generation);
    } else if (self.movable) {
      expired = park_movable_until(here, ticket_, deadline);
    } else {
      expired = park_pinned_until(here, ticket_, deadline);
    }
  } while (!self.state.claimed(ticket_.generation));
  return wait_status::woken;
}

}  // namespace weft::detail
