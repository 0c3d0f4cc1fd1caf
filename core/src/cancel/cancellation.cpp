#include <weft/core/cancellation.hpp>

#include <weft/core/detail/wait.hpp>
#include "core/src/fiber/scheduler.hpp"

#include <algorithm>

namespace weft {
namespace detail {

deadline_override::deadline_override(time_point deadline) noexcept
    : fiber_(*scheduler::current()->running()), outer_(std::exchange(fiber_.deadline, deadline)) {}

deadline_override::~deadline_override() {
  fiber_.deadline = outer_;
}

time_point earlier_deadline(const char* operation, time_point deadline) noexcept {
  return std::min(deadline, running_fiber(operation).deadline);
}

cancel_override::cancel_override(cancel_node& node) noexcept
    : fiber_(*scheduler::current()->running()), outer_(std::exchange(fiber_.obeys, &node)) {}

cancel_override::~cancel_override() {
  fiber_.obeys = outer_;
}

}  // namespace detail

result<void> check_cancelled() noexcept {
  return to_result(interruption(detail::running_fiber("check_cancelled()")));
}

time_point current_deadline() noexcept {
  return detail::running_fiber("current_deadline()").deadline;
}

shield::shield()
    : node_(detail::cancel_node::open(*detail::running_fiber("weft::shield").obeys, nullptr, true)),
      obeying_(node_) {}

shield::~shield() {
  node_.close();
}

}  // namespace weft
