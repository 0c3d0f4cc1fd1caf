// One core's slices while more than the default group has work there. Each slice goes to one
// scheduling group, first for its waiting calls and then for its fibers.
#pragma once

#include "core/src/group/share_policy.hpp"

namespace weft::detail {

class event_loop;

/// It is for the owning core.
class group_runner {
 public:
  explicit group_runner(event_loop& own) noexcept;

  /// Whether a slice has lately gone to another group, or been contested.
  [[nodiscard]] bool is_dividing() const noexcept { return policy_.is_dividing(); }

  /// Runs one slice, and returns whether that was spare time.
  bool run_slice() noexcept;

  /// Chooses among the groups whose calls wait for a shard that this core has borrowed.
  [[nodiscard]] group_index choose_caller(group_set waiting) noexcept {
    return policy_.choose_meanwhile(waiting);
  }

 private:
  [[nodiscard]] bool foreground_is_coming(time_point now) noexcept;

  event_loop& own_;
  share_policy policy_;
  time_point reply_expected_until_;
};

}  // namespace weft::detail
