#include <weft/core/this_fiber.hpp>

#include <weft/core/detail/panic.hpp>
#include <weft/core/detail/wait.hpp>
#include "core/src/fiber/scheduler.hpp"

#include <algorithm>

namespace weft {

using detail::scheduler;
using detail::wait_status;

time_point now() noexcept {
  const scheduler* here = scheduler::current();
  return here != nullptr ? here->host().now() : std::chrono::steady_clock::now();
}

unsigned this_core() noexcept {
  return scheduler::required("this_core()").apparent_core().settings().core;
}

unsigned core_count() noexcept {
  return scheduler::required("core_count()").settings().core_count;
}

bool is_mobile() noexcept {
  const scheduler* here = scheduler::current();
  return here != nullptr && here->running() != nullptr && here->running()->declared_mobile;
}

void yield() noexcept {
  detail::running_fiber("yield()").home->yield();
}

void maybe_yield() noexcept {
  const detail::fiber_record& self = detail::running_fiber("maybe_yield()");
  if (!self.unconstrained && self.home->slice_is_over()) self.home->defer();
}

void burn(time_span span) noexcept {
  const time_point until = deadline_after(span);
  if (const scheduler* here = scheduler::current()) here->host().pass_time(until);
  while (now() < until) {
  }
}

result<void> sleep_until(time_point when) noexcept {
  // No waker gets this wait's ticket, so the fiber need not claim the wait in order to leave it.
  detail::wait waiting(detail::running_fiber("sleep_for() or sleep_until()"));
  waiting.fiber().waits_in = "sleeping";
  const time_point deadline = waiting.fiber().deadline;
  const wait_status status =
      waiting.block_until(std::min(when, deadline), detail::stop_level::cancel);
  if (status == wait_status::timed_out && when <= deadline) return {};
  detail::spend_budget();  // a cancelled fiber's sleeps do not suspend
  return to_result(status);
}

std::string_view fiber_name() noexcept {
  return detail::running_fiber("fiber_name()").name.data();
}

time_point ready_since() noexcept {
  return detail::running_fiber("ready_since()").since;
}

void move_to_core(unsigned core) {
  const detail::fiber_record& self = detail::running_fiber("move_to_core()");
  scheduler& here = *self.home;
  if (self.held_in_place)
    detail::panic("move_to_core() inside a stay_on_core: end the guard first");
  scheduler& target = here.checked_peer(core);
  if (&target != &here) here.move_to(target);
}

stay_on_core::stay_on_core() noexcept
    : fiber_(detail::running_fiber("weft::stay_on_core")),
      outer_(std::exchange(fiber_.held_in_place, true)) {
  fiber_.movable = false;
}

stay_on_core::~stay_on_core() {
  fiber_.held_in_place = outer_;
  fiber_.movable = fiber_.declared_mobile && !outer_;
}

unconstrained::unconstrained() noexcept
    : fiber_(detail::running_fiber("weft::unconstrained")),
      outer_(std::exchange(fiber_.unconstrained, true)) {}

unconstrained::~unconstrained() {
  fiber_.unconstrained = outer_;
}

}  // namespace weft
