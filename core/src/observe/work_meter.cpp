#include "core/src/observe/work_meter.hpp"

#include <algorithm>

namespace weft::detail {

void work_meter::book_span(activity kind, time_point start, time_point end) noexcept {
  advance(std::max(start, clock_));  // A span inside this one may have been booked already.
  const activity outer = std::exchange(doing_, kind);
  advance(end);
  doing_ = outer;
}

void work_meter::timed_call(time_point start, time_point end) noexcept {
  calls_until_timed_ = end - start >= brief_call ? 1 : brief_calls_per_timing;
  book_span(activity::calls, start, end);
}

void work_meter::timed_partition_call(time_point start, time_point end,
                                      const void* written) noexcept {
  if (std::exchange(last_written_, written) == written && written != nullptr) {
    serial_writes_ += end - start;
  }
  book_span(activity::partitions, start, end);
}

void work_meter::note_delay(duration delay, bool mobile) noexcept {
  const auto above = std::ranges::lower_bound(delay_bounds, delay) - delay_bounds.begin();
  delays_above[static_cast<std::size_t>(above - 1)] += 1;
  total_delay += delay;
  if (mobile) mobile_delays_ += delay;
}

void work_meter::book_delays(bool another_core_idle) noexcept {
  const auto fade_in = [](double& recent, duration& booked, duration total) {
    constexpr double kept = 0.9;
    // The extra nanosecond keeps the sum from fading into a denormal number, which is slow.
    recent =
        recent * kept + 1 + static_cast<double>((total - std::exchange(booked, total)).count());
  };
  fade_in(recent_calls_, booked_calls_, spent(activity::calls) + serial_writes_);
  fade_in(recent_fibers_, booked_fibers_, spent(activity::pinned) + movable_work());

  // Only the share of the delay that was spent behind other fibers counts. If the core is busy with
  // shard calls, a stolen fiber would still wait for that shard from its new core.
  const double behind_fibers = recent_fibers_ / (recent_fibers_ + recent_calls_);
  const duration delays = std::exchange(mobile_delays_, {});
  const duration of_calls = std::exchange(call_delays_, {});
  if (another_core_idle) {
    stealable_wait += std::chrono::duration_cast<duration>(delays * behind_fibers) + of_calls;
  }
}

}  // namespace weft::detail
