#include "steal/src/patrol.hpp"

#include <algorithm>

namespace weft::detail {
namespace {

using namespace std::chrono_literals;

/// With the wake-ups and the poke that follow a round, this makes a rescue take under 2 ms.
constexpr duration usual_interval = 1600us;

/// While there is a watcher, a round only sees whether the cores have become idle.
constexpr duration interval_in_alert = 20ms;

/// A core that waits for a CPU gets this many intervals before it counts as stuck all the same.
constexpr int rounds_for_preempted = 6;

}  // namespace

patrol::patrol(watch& lookout, const std::deque<turn_gauge>& gauges, alarm_clock& alarm) noexcept
    : lookout_(lookout),
      gauges_(gauges),
      alarm_(alarm),
      interval_(std::max(usual_interval, lookout.long_turn())) {}

bool patrol::needs_rescue(unsigned core, duration turn_so_far) const noexcept {
  return turn_so_far >= rounds_for_preempted * interval_ || !gauges_[core].waits_for_cpu();
}

std::optional<unsigned> patrol::make_round(time_point now) noexcept {
  if (!lookout_.any_work_since(now - interval_ * 3 / 4)) {
    on_duty_.store(false);
    if (lookout_.any_work_since(never)) report_for_duty(now);
    return std::nullopt;
  }
  std::optional<unsigned> stuck;
  time_point next = now + interval_;
  for (unsigned core = 0; core < gauges_.size() && !stuck; ++core) {
    const time_point began = lookout_.turn_began(core);
    if (began == never) continue;
    if (began + interval_ > now) {
      next = std::min(next, began + interval_);
    } else if (needs_rescue(core, now - began)) {
      stuck = core;
    }
  }
  if (stuck) lookout_.alert_until(now + 2 * interval_);
  const bool watched = lookout_.has_watcher();
  if (watched)
    next = std::max(next, std::min(lookout_.alert_ends() - interval_, now + interval_in_alert));
  alarm_.set(next);
  return watched ? std::nullopt : stuck;
}

}  // namespace weft::detail
