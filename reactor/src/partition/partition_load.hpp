// How much time one partition's calls have taken lately.
//
// It is an estimate. Only a sample of brief calls is timed, and reads that overlap may lose an
// update. Any thread may read it.
#pragma once

#include <weft/core/detail/relaxed.hpp>
#include <weft/core/time.hpp>
#include "core/src/observe/work_meter.hpp"
#include "core/src/support/random.hpp"

#include <algorithm>
#include <cstdint>

namespace weft::detail {

class partition_load {
 public:
  /// Counts a call, and says whether to time it.
  [[nodiscard]] bool times_next_call() noexcept {
    const std::uint8_t left = untimed_left_;
    if (left != 0) untimed_left_ = static_cast<std::uint8_t>(left - 1);
    return left == 0;
  }

  void timed_call(time_point start, time_point end, random_source& random) noexcept {
    const duration spent = end - start;
    recent_ = recent(end) + spent * (brief_ ? work_meter::brief_calls_per_timing : 1);
    period_ = period_of(end);
    brief_ = spent < work_meter::brief_call;
    // A fixed gap could miss a slow call that comes at a fixed period, every time.
    constexpr unsigned gaps = 2 * work_meter::brief_calls_per_timing - 1;
    untimed_left_ = static_cast<std::uint8_t>(brief_ ? random.below(gaps) : 0);
  }

  /// Whether the latest call that was timed was brief.
  [[nodiscard]] bool is_brief() const noexcept { return brief_; }

  /// The sum of the calls' times, which is halved every 8.6 s.
  [[nodiscard]] duration recent(time_point now) const noexcept {
    const std::int32_t halvings = std::clamp(period_of(now) - period_, 0, 62);
    return duration(recent_.get().count() >> halvings);
  }

 private:
  static std::int32_t period_of(time_point time) noexcept {
    return static_cast<std::int32_t>(time.time_since_epoch().count() >> 33);
  }

  relaxed<duration> recent_;
  relaxed<std::int32_t> period_;
  relaxed<std::uint8_t> untimed_left_;
  relaxed<bool> brief_;
};

}  // namespace weft::detail
