// How many of the fibers that wake on one core it should keep from thieves. Only that core uses it.
//
// A poll often brings a batch of requests, which looks like a backlog. If the core will soon be
// through it, a thief gains nothing: waking it costs more than it could save. If the requests are
// brief, that holds for any batch, unless the core gets no break.
//
// A steal takes many connections along. So a core shares only on strong signs, or they would keep
// flowing to and fro between cores that are equally loaded.
#pragma once

#include "reactor/src/loop/cluster.hpp"
#include "steal/src/neighbourhood.hpp"
#include "steal/src/turn_gauge.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <deque>
#include <limits>
#include <utility>

namespace weft::detail {

class reservation_policy {
 public:
  reservation_policy(const event_loop& own, const neighbourhood& near,
                     const std::deque<turn_gauge>& gauges) noexcept
      : own_(own), near_(near), gauges_(gauges) {}

  void becomes_idle() noexcept { busy_since_ = never; }

  /// It is called at the end of each turn. Returns how many ready fibers the core may have before
  /// it shares them.
  [[nodiscard]] std::size_t most_reserved(time_point now) noexcept {
    busy_since_ = std::min(busy_since_, now);
    if (now - period_began_ >= period) {
      period_began_ = now;
      runs_before_ = std::exchange(runs_at_period_, read_runs());
      weigh(runs_at_period_, now);
    }
    if (const duration streak = now - busy_since_; streak >= short_streak) {
      if (now - weighed_at_ >= short_streak) weigh(read_runs(), now);
      if (is_hot_ || (is_above_others_ && streak >= long_streak)) return 0;
    }
    const turn_gauge& gauge = gauges_[own_.core()];
    // Slow runs in two turns show a new load long before the average does.
    if (gauge.latest_run() >= short_queue) return 0;
    const duration usual_run = gauge.average_run();
    if (usual_run < brief_run) return std::numeric_limits<std::size_t>::max();
    return static_cast<std::size_t>(short_queue / usual_run);
  }

 private:
  /// How many times each neighbour has run a fiber. Busy time would not do, since that also grows
  /// while a thread has no CPU.
  using run_counts = std::array<std::uint64_t, neighbourhood::largest>;

  static constexpr duration brief_run = std::chrono::microseconds(16);
  static constexpr duration short_queue = std::chrono::microseconds(80);
  /// After so long without a break, a hot core shares, and then one that is only a little busier
  /// does.
  static constexpr duration short_streak = std::chrono::milliseconds(2);
  static constexpr duration long_streak = std::chrono::milliseconds(20);
  static constexpr duration period = std::chrono::milliseconds(10);

  [[nodiscard]] run_counts read_runs() const noexcept {
    run_counts runs{};
    for (unsigned index = 0; index < near_.size(); ++index) {
      runs[index] = gauges_[near_.member(index)].runs();
    }
    return runs;
  }

  /// Compares the neighbours' work since the start of the last whole period.
  void weigh(const run_counts& runs, time_point now) noexcept {
    std::uint64_t own = 0;
    std::uint64_t least = std::numeric_limits<std::uint64_t>::max();
    for (unsigned index = 0; index < near_.size(); ++index) {
      const std::uint64_t work = runs[index] - runs_before_[index];
      least = std::min(least, work);
      if (near_.member(index) == own_.core()) own = work;
    }
    is_hot_ = own > 3 * least;
    // Cores beyond the neighbourhood are not weighed, and may be idle.
    is_above_others_ = 4 * own > 5 * least || near_.size() < own_.owner().size();
    weighed_at_ = now;
  }

  const event_loop& own_;
  const neighbourhood& near_;
  const std::deque<turn_gauge>& gauges_;  // one for each core
  time_point busy_since_ = never;         // without a break
  time_point period_began_;
  time_point weighed_at_;
  run_counts runs_at_period_{};
  run_counts runs_before_{};  // at the start of the period before that
  bool is_hot_ = false;
  bool is_above_others_ = false;
};

}  // namespace weft::detail
