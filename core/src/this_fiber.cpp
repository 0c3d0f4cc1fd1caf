#include <weft/core/this_fiber.hpp>

#include <weft/core/detail/scheduler.hpp>
#include <weft/core/detail/wait.hpp>

#include <algorithm>

namespace weft {

using detail::scheduler;
using detail::wait_status;

time_point now() noexcept {
  const scheduler* here = scheduler::current();
  return here != nullptr ? here->host().now() : std::chrono::steady_clock::now();
}

unsigned this_core() noexcept {
  return scheduler::required("this_core()").settings().core;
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

result<void> sleep_until(time_point when) noexcept {
  // Nobody gets the ticket, so there is no claim to compete for.
  detail::wait waiting("sleeping");
  const time_point deadline = waiting.fiber().deadline;
  const wait_status status =
      waiting.block_until(std::min(when, deadline), detail::stop_level::cancel);
  if (status == wait_status::timed_out && when <= deadline) return {};
  return to_result(status);
}

unconstrained::unconstrained() noexcept
    : fiber_(detail::running_fiber("weft::unconstrained")),
      outer_(std::exchange(fiber_.unconstrained, true)) {}

unconstrained::~unconstrained() {
  fiber_.unconstrained = outer_;
}

}  // namespace weft
