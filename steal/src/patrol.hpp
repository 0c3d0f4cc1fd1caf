// The slow look for stuck cores, which finds the first stall after a quiet spell.
//
// While any core works, the alarm clock rings for a round every 1.6 ms. A round that finds a core
// in a turn that has lasted as long raises an alert, and watch.hpp's watcher takes over. No core
// has to set a timer or wake another for this, except the one that ends a time of idleness.
//
//   a core that gets work                     a round that finds all cores idle
//   1. publishes that it is busy              1. clears `on_duty_`
//   2. if `on_duty_` is clear, sets it        2. looks at the cores again, and if one is busy,
//      and the alarm                             does that core's step 2
//
// These steps are sequentially consistent, so the alarm is set whenever a core is busy. Only the
// thread that has set `on_duty_`, and then each round in turn, sets the alarm.
#pragma once

#include "reactor/src/loop/alarm.hpp"
#include "steal/src/turn_gauge.hpp"
#include "steal/src/watch.hpp"

#include <atomic>
#include <deque>
#include <optional>

namespace weft::detail {

class patrol {
 public:
  patrol(watch& lookout, const std::deque<turn_gauge>& gauges, alarm_clock& alarm) noexcept;

  /// A core calls this after `watch::becomes_busy`.
  void report_for_duty(time_point now) noexcept {
    if (!on_duty_.load() && !on_duty_.exchange(true)) alarm_.set(now + interval_);
  }

  /// The alarm calls this. It returns a stuck core for which a sleeping one must be woken.
  [[nodiscard]] std::optional<unsigned> make_round(time_point now) noexcept;

 private:
  [[nodiscard]] bool needs_rescue(unsigned core, duration turn_so_far) const noexcept;

  watch& lookout_;
  const std::deque<turn_gauge>& gauges_;  // one for each core
  alarm_clock& alarm_;
  duration interval_;
  std::atomic<bool> on_duty_{false};
};

}  // namespace weft::detail
