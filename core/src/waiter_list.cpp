#include <weft/core/detail/waiter_list.hpp>

#include <weft/core/detail/panic.hpp>
#include <weft/core/detail/scheduler.hpp>

namespace weft::detail {

result<void> begin_operation(const char* operation) noexcept {
  fiber_record& self = running_fiber(operation);
  self.waits_in = operation;
  // Before the operation, so that the fiber does not yield while it holds what it came for.
  self.home->spend_budget();
  return to_result(interruption(self));
}

void wake_guard::wake() noexcept {
  while (const waiter* granted = to_wake_.pop_front()) {
    if (granted->contested) {
      scheduler::make_ready(*granted->ticket.fiber);
    } else {
      granted->ticket.wake();
    }
  }
}

waiter_list::~waiter_list() {
  if (!waiters_.empty()) {
    panic(
        "a lock, event or channel was destroyed while a fiber was waiting for it: declare it "
        "before "
        "the tasks that use it, so that they end first");
  }
}

bool waiter_list::has_other_than(const fiber_record* self) const noexcept {
  for (const waiter* each = front(); each != nullptr; each = waiters_.after(*each)) {
    if (each->ticket.fiber != self) return true;
  }
  return false;
}

waiter* waiter_list::grant_first(wake_guard& held) noexcept {
  while (waiter* first = waiters_.pop_front()) {
    const auto [fiber, generation] = first->ticket;
    const claim_result claim =
        first->contested ? fiber->state.claim(generation) : claim_result::won_parked;
    if (claim == claim_result::lost) continue;
    if (claim == claim_result::won_parked) held.to_wake_.push_back(*first);
    first->granted = true;
    return first;
  }
  return nullptr;
}

}  // namespace weft::detail
