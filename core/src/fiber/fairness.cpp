// Making a fiber that does not suspend by itself give way to the others, and one group to another.
#include "core/src/fiber/scheduler.hpp"

#include <algorithm>

namespace weft::detail {

void core_base::look_at_budget() noexcept {
  auto& here = static_cast<scheduler&>(*this);
  if (budget_left_ == 0) {
    budget_left_ = budget;
    if (running_ != nullptr && !running_->unconstrained) here.defer();
  } else if (const duration late = here.overrun(); late > duration()) {
    here.give_way(late);
  }
}

duration scheduler::overrun() noexcept {
  if (!overrun_pacer_.is_due() || running_ == nullptr || running_->unconstrained) return {};
  const duration late = host().now() - slice_end_;
  return late >= slice ? late : duration();
}

void scheduler::give_way(duration overrun) noexcept {
  // A request that has waited for this fiber may need several polls, one for each of its steps. The
  // fiber gives way for those too, or each step would wait for another of its long runs.
  constexpr duration longest = std::chrono::milliseconds(5);
  const fiber_record& self = *running_;
  const time_point until = std::min(host().now() + std::min(overrun / 4, longest), self.deadline);
  const auto others_have_work = [](const scheduler& here) {
    return here.io_unpolled_ || !here.ready_.empty();
  };
  do {
    self.home->defer();
  } while (others_have_work(*self.home) && self.obeys->level() != stop_level::cancel &&
           self.home->host().now() < until);
}

void scheduler::run_slice_of(group_index group, time_point end, bool is_spare) noexcept {
  ready_.activate(group);
  slice_is_spare_ = is_spare;
  run_slice(is_spare ? std::min(end, next_due()) : end);
  slice_is_spare_ = false;
  ready_.activate(default_index);
}

bool scheduler::foreground_has_work() noexcept {
  return host().has_news() || (ready_groups() & foreground_groups) != 0;
}

void scheduler::charge_from_now_to(group_index group) noexcept {
  meter().advance(host().now());
  meter().charge_to(group);
}

}  // namespace weft::detail
