#include "core/src/observe/work_meter.hpp"

#include <algorithm>

namespace weft::detail {

void work_meter::timed_call(time_point start, time_point end) noexcept {
  constexpr duration worth_timing = std::chrono::microseconds(2);
  constexpr unsigned short_calls_per_timing = 32;
  calls_until_timed_ = end - start >= worth_timing ? 1 : short_calls_per_timing;
  advance(start);
  const activity caller = std::exchange(doing_, activity::calls);
  advance(end);
  doing_ = caller;
}

void work_meter::note_delay(duration delay, bool mobile) noexcept {
  const auto above = std::ranges::lower_bound(delay_bounds, delay) - delay_bounds.begin();
  delays_above[static_cast<std::size_t>(above - 1)] += 1;
  total_delay += delay;
  if (mobile) mobile_delays_ += delay;
}

void work_meter::book_mobile_delays(bool another_core_idle) noexcept {
  const auto fade_in = [](double& recent, duration& booked, duration total) {
    constexpr double kept = 0.9;
    recent = recent * kept + static_cast<double>((total - std::exchange(booked, total)).count());
  };
  fade_in(recent_calls_, booked_calls_, spent(activity::calls));
  fade_in(recent_fibers_, booked_fibers_, spent(activity::pinned) + spent(activity::mobile));

  // Only the share of the delay that was spent behind other fibers counts. If the core is busy with
  // shard calls, a stolen fiber would still wait for that shard from its new core.
  const double behind_fibers = recent_fibers_ / (recent_fibers_ + recent_calls_ + 1);
  const duration delays = std::exchange(mobile_delays_, {});
  if (another_core_idle) {
    stealable_wait += std::chrono::duration_cast<duration>(delays * behind_fibers);
  }
}

}  // namespace weft::detail
