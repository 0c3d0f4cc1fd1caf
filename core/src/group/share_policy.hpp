// Which scheduling group one core gives its next slice to. Only that core uses it.
//
// Each foreground group has a *lead*: its busy time divided by its shares, counted from that of the
// group which ran last. The ready group with the smallest lead runs next. A group that has had no
// work falls only a little behind, so it cannot save up time and then shut the others out.
//
// The background group runs when no other is ready. It also earns a credit from the others' time,
// and gets a slice whenever that is enough for one.
#pragma once

#include "core/src/group/group_set.hpp"
#include "core/src/group/group_table.hpp"
#include "core/src/observe/work_meter.hpp"

#include <array>

namespace weft::detail {

class share_policy {
 public:
  /// The background's slices are short, since a request that comes during one may have to wait.
  static constexpr duration background_slice = std::chrono::microseconds(20);

  share_policy(group_table& groups, const work_meter& meter) noexcept
      : groups_(groups), meter_(meter) {}

  /// `ready` must not be empty.
  [[nodiscard]] group_index choose(group_set ready) noexcept;

  /// Chooses among foreground groups for other work than the core's own, in the middle of a turn.
  [[nodiscard]] group_index choose_meanwhile(group_set waiting) noexcept;

  /// False once the default group has had the core to itself. `choose` need then not be called
  /// until another group is ready, and the time until then is not held against any group.
  [[nodiscard]] bool is_dividing() const noexcept { return last_ready_ != only(default_index); }

 private:
  void pay_debts(duration idle, duration of_default) noexcept;
  void book_time() noexcept;
  group_index choose_by_lead(group_set ready) noexcept;

  group_table& groups_;
  const work_meter& meter_;
  std::array<duration, most_groups> booked_{};  // each group's busy time at the last choice
  std::array<double, most_groups> lead_{};      // in nanoseconds for each share
  duration booked_idle_{};
  duration background_credit_{};
  group_set last_ready_ = only(default_index);
};

}  // namespace weft::detail
