// The slow look for stuck cores, which finds the first stall after a quiet spell.
//
// The alarm clock is kept set for when the oldest of the present turns would be 1.6 ms old. Waking
// its thread costs several times as much as setting it, so cores put it off as they begin their
// turns. When it does ring, it makes a round. One that finds a stuck core raises an alert, and
// watch.hpp's watcher takes over.
//
//   a core that begins a turn                  a round that finds all cores idle
//   1. publishes that it is busy               1. clears `due_`
//   2. if `due_` is clear or near, moves it    2. looks at the cores again, and if one is busy,
//      on and sets the alarm                      does that core's step 2
//
// For a core that was idle these steps are sequentially consistent. So whenever a core is busy, the
// alarm is set, or a thread is about to set it. Two threads may set it in the other order than they
// changed `due_`. Either's time will do, since each has looked at all the cores' turns.
#pragma once

#include <weft/core/detail/function_ref.hpp>
#include "reactor/src/loop/alarm.hpp"
#include "steal/src/turn_gauge.hpp"
#include "steal/src/watch.hpp"

#include <atomic>
#include <deque>

namespace weft::detail {

class patrol {
 public:
  patrol(watch& lookout, const std::deque<turn_gauge>& gauges, alarm_clock& alarm) noexcept;

  /// A core calls this in each turn, after it has told the watch.
  void turn_begins(time_point now) noexcept {
    if (const time_point due = due_.load(); due < now + interval_ / 2) put_off(due, now);
  }

  /// The alarm calls this. It calls `found` with each core that is stuck, after raising an alert.
  void make_round(time_point now, function_ref<void(unsigned)> found) noexcept;

 private:
  void put_off(time_point due, time_point now) noexcept;
  [[nodiscard]] time_point round_after(time_point turn_began, time_point now) const noexcept;
  [[nodiscard]] bool needs_rescue(unsigned core, duration turn_so_far) const noexcept;

  watch& lookout_;
  const std::deque<turn_gauge>& gauges_;  // one for each core
  alarm_clock& alarm_;
  duration interval_;
  alignas(cache_line) std::atomic<time_point> due_{};
};

}  // namespace weft::detail
