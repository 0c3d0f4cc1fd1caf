#include "steal/src/patrol.hpp"

#include <algorithm>

namespace weft::detail {
namespace {

using namespace std::chrono_literals;

/// With the wake-ups and the poke that follow a round, this makes a rescue take under 2 ms.
constexpr duration usual_interval = 1600us;

/// While there is a watcher, a round is only a second line of defence.
constexpr duration interval_in_alert = 20ms;

/// A core that is in a poll or waits for a CPU gets this many intervals before it counts as stuck
/// all the same.
constexpr int rounds_for_preempted = 6;

}  // namespace

patrol::patrol(watch& lookout, const std::deque<turn_gauge>& gauges, alarm_clock& alarm) noexcept
    : lookout_(lookout),
      gauges_(gauges),
      alarm_(alarm),
      interval_(std::max(usual_interval, lookout.long_turn())) {}

bool patrol::needs_rescue(unsigned core, duration turn_so_far) const noexcept {
  return turn_so_far >= rounds_for_preempted * interval_ || gauges_[core].is_held_by_own_code();
}

time_point patrol::round_after(time_point turn_began, time_point now) const noexcept {
  const time_point usual = turn_began + interval_;
  if (!lookout_.has_watcher()) return usual;
  return std::max(usual, std::min(lookout_.alert_ends() - interval_, now + interval_in_alert));
}

void patrol::put_off(time_point due, time_point now) noexcept {
  const time_point next = round_after(std::min(lookout_.oldest_turn_began(), now), now);
  if (next > due && due_.compare_exchange_strong(due, next)) alarm_.set(next);
}

void patrol::make_round(time_point now, function_ref<void(unsigned)> found) noexcept {
  if (lookout_.oldest_turn_began() == never) {
    due_.store({});
    if (lookout_.oldest_turn_began() != never) put_off({}, now);
    return;
  }
  time_point oldest_in_time = now;
  for (unsigned core = 0; core < gauges_.size(); ++core) {
    const time_point began = lookout_.turn_began(core);
    if (began > now - interval_) {
      oldest_in_time = std::min(oldest_in_time, began);
    } else if (needs_rescue(core, now - began)) {
      lookout_.alert_until(now + 2 * interval_);
      found(core);
    }
  }
  const time_point next = round_after(oldest_in_time, now);
  due_.store(next);
  alarm_.set(next);
}

}  // namespace weft::detail
