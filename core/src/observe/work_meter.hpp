// Where a core's time goes, and how long its fibers wait for it.
//
// It works from the readings of the clock that the core makes anyway, and from one more whenever
// the kind of work changes. The core writes, and any thread may read.
#pragma once

#include <weft/core/detail/relaxed.hpp>
#include <weft/core/time.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>

namespace weft::detail {

enum class activity : std::uint8_t { pinned, mobile, calls, idle };

class work_meter {
 public:
  /// The upper bounds of the scheduling delay's buckets. A delay in the first is not noted at all.
  static constexpr std::array<duration, 8> delay_bounds{
      duration(20'000),    duration(50'000),    duration(100'000),    duration(250'000),
      duration(1'000'000), duration(5'000'000), duration(25'000'000), duration(250'000'000)};

  /// The latest reading of the clock.
  [[nodiscard]] time_point clock() const noexcept { return clock_; }
  [[nodiscard]] activity doing() const noexcept { return doing_; }

  /// Books the time since the latest reading to the present activity.
  void advance(time_point now) noexcept {
    spent_[static_cast<std::size_t>(doing_)] += now - std::exchange(clock_, now);
  }

  /// Counts the time from the latest reading onwards as `next`.
  void turn_to(activity next) noexcept { doing_ = next; }

  /// Whether to time the next inline call. Reading the clock costs more than most such calls, so
  /// while they are short only a sample is timed.
  [[nodiscard]] bool times_next_call() noexcept { return --calls_until_timed_ == 0; }
  void timed_call(time_point start, time_point end) noexcept;

  void note_delay(duration delay, bool mobile) noexcept;

  /// Whether a mobile fiber has been delayed since the last `book_mobile_delays`.
  [[nodiscard]] bool has_mobile_delays() const noexcept { return mobile_delays_ != duration(); }
  void book_mobile_delays(bool another_core_idle) noexcept;

  // Any thread may read the public members from here on.

  [[nodiscard]] duration spent(activity kind) const noexcept {
    return spent_[static_cast<std::size_t>(kind)];
  }

  /// Each entry counts the delays above `delay_bounds[index]` and not above the next bound.
  std::array<relaxed<std::uint64_t>, delay_bounds.size()> delays_above;
  relaxed<duration> total_delay;
  relaxed<duration> stealable_wait;
  relaxed<std::size_t> queue_depth;

 private:
  time_point clock_;
  activity doing_ = activity::idle;
  unsigned calls_until_timed_ = 1;
  std::array<relaxed<duration>, 4> spent_;

  duration mobile_delays_{};
  // This and `booked_fibers_` hold `spent_` as it was at the last `book_mobile_delays`.
  duration booked_calls_{};
  duration booked_fibers_{};
  // This and `recent_fibers_` are exponentially decaying sums of the time spent.
  double recent_calls_ = 0;
  double recent_fibers_ = 0;
};

}  // namespace weft::detail
