#include "core/src/group/share_policy.hpp"

#include <algorithm>

namespace weft::detail {
namespace {

/// The foreground runs for this many times as long as the background, which so has 2%.
constexpr int foreground_per_background = 49;

/// How much time a group without work can save up. It makes up for short waits, such as for calls.
constexpr double most_saved_ns = 200'000;

/// The most that counts against a group from one choice to the next.
constexpr duration most_charged = std::chrono::milliseconds(100);

}  // namespace

/// Time that no other group has waited for pays off their debts, and makes no new ones.
void share_policy::pay_debts(duration idle, duration of_default) noexcept {
  if (background_credit_ < duration()) {
    background_credit_ =
        std::min(background_credit_ + idle + of_default / foreground_per_background, duration());
  }
  for (group_index group = 0; group < groups_.size(); ++group) {
    if (lead_[group] <= 0) continue;
    const double paid = static_cast<double>(idle.count()) / groups_[group].shares +
                        static_cast<double>(of_default.count()) / groups_[default_index].shares;
    lead_[group] = std::max(lead_[group] - paid, 0.0);
  }
}

void share_policy::book_time() noexcept {
  const duration idle_so_far = meter_.spent(activity::idle);
  const duration idle = idle_so_far - std::exchange(booked_idle_, idle_so_far);
  if (!is_dividing()) {
    pay_debts(idle, meter_.spent_on(default_index) - booked_[default_index]);
  } else if (idle > duration()) {
    pay_debts(idle, {});
  }
  for (group_index group = 0; group < groups_.size(); ++group) {
    const duration total = meter_.spent_on(group);
    const duration spent = std::min(total - std::exchange(booked_[group], total), most_charged);
    if (!is_dividing()) continue;
    if (group == background_index) {
      background_credit_ -= spent;
    } else {
      background_credit_ += spent / foreground_per_background;
      lead_[group] += static_cast<double>(spent.count()) / groups_[group].shares;
    }
  }
  if (last_ready_ == only(background_index)) background_credit_ = {};  // That was spare time.
  const bool has_waited = (last_ready_ & only(background_index)) != 0;
  background_credit_ = std::min(background_credit_, has_waited ? 2 * background_slice : duration());
}

group_index share_policy::choose_by_lead(group_set ready) noexcept {
  auto best = static_cast<group_index>(std::countr_zero(ready));
  for_each_group(ready, [&](group_index group) {
    if (lead_[group] < lead_[best]) best = group;
  });
  // A group that uses what it has saved does not take the others' leads down with it.
  const double base = std::max(lead_[best], 0.0);
  for_each_group((only(groups_.size()) - 1) & foreground_groups, [&](group_index group) {
    lead_[group] = std::max(lead_[group] - base, -most_saved_ns / groups_[group].shares);
  });
  return best;
}

group_index share_policy::choose_meanwhile(group_set waiting) noexcept {
  book_time();
  last_ready_ |= waiting;
  return choose_by_lead(waiting);
}

group_index share_policy::choose(group_set ready) noexcept {
  book_time();
  last_ready_ = ready;
  const group_set foreground = ready & foreground_groups;
  if (foreground == 0 || (ready != foreground && background_credit_ >= background_slice)) {
    return background_index;
  }
  return choose_by_lead(foreground);
}

}  // namespace weft::detail
