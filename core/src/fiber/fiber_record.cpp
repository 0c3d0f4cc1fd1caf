#include <weft/core/detail/fiber_record.hpp>

#include <weft/core/detail/nursery.hpp>
#include <weft/core/detail/panic.hpp>
#include "core/src/fiber/scheduler.hpp"
#include "core/src/group/lock_holder.hpp"
#include "core/src/observe/diagnostic_line.hpp"

#include <fmt/core.h>

namespace weft::detail {

bool ticket::wake() const noexcept {
  // The ticket may be on the waiter's stack, which is gone as soon as the claim is won.
  fiber_record& waiter = *fiber;
  const claim_result claim = waiter.state.claim(generation);
  if (claim == claim_result::won_parked) make_ready(waiter);
  return claim != claim_result::lost;
}

bool ticket::wake_into(fiber_queue& woken) const noexcept {
  fiber_record& waiter = *fiber;
  const claim_result claim = waiter.state.claim(generation);
  if (claim == claim_result::won_parked) woken.push_back(waiter);
  return claim != claim_result::lost;
}

fiber_record::~fiber_record() {
  if (exception) report_unobserved(label(), exception);
}

std::string fiber_record::label_for(std::string_view name) {
  return name.empty() ? "an unnamed fiber" : fmt::format("fiber \"{}\"", escaped(name));
}

void fiber_record::run_to_end() noexcept {
  invoke();
  while (locals != nullptr) delete std::exchange(locals, locals->next);
  if (holder != nullptr) std::exchange(holder, nullptr)->fiber_ends();
  node.close();
  if (member_of != nullptr) member_of->leave(*this);
  const auto [joined, last_reference] = state.finish();
  if (joined) {
    // The joiner cannot leave its wait, and its reference keeps the record until this wake.
    hand_over({joiner, joiner->state.generation()});
  } else if (last_reference) {
    delete this;
  }
}

}  // namespace weft::detail
