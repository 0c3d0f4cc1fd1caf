// Where a core's time goes, and how long its fibers wait for it.
//
// It works from the readings of the clock that the core makes anyway, and from one more whenever
// the kind of work changes. The core writes, and any thread may read.
#pragma once

#include <weft/core/detail/group_index.hpp>
#include <weft/core/detail/relaxed.hpp>
#include <weft/core/time.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>

namespace weft::detail {

enum class activity : std::uint8_t { pinned, mobile, calls, partitions, idle };

class work_meter {
 public:
  /// The upper bounds of the scheduling delay's buckets. A delay in the first is not noted at all.
  static constexpr std::array<duration, 8> delay_bounds{
      duration(20'000),    duration(50'000),    duration(100'000),    duration(250'000),
      duration(1'000'000), duration(5'000'000), duration(25'000'000), duration(250'000'000)};

  /// The latest reading of the clock.
  [[nodiscard]] time_point clock() const noexcept { return clock_; }
  [[nodiscard]] activity doing() const noexcept { return doing_; }

  /// Books the time since the latest reading to the present activity and group.
  void advance(time_point now) noexcept {
    const duration passed = now - std::exchange(clock_, now);
    spent_[static_cast<std::size_t>(doing_)] += passed;
    if (doing_ != activity::idle) spent_on_[charged_] += passed;
  }

  /// Counts the time from the latest reading onwards as `next`.
  void turn_to(activity next) noexcept { doing_ = next; }

  /// Charges the time from the latest reading onwards to `group`.
  void charge_to(group_index group) noexcept { charged_ = group; }
  [[nodiscard]] group_index charged() const noexcept { return charged_; }

  /// Whether to time the next inline call. Reading the clock costs more than most such calls, so
  /// while they are short only a sample is timed.
  [[nodiscard]] bool times_next_call() noexcept { return --calls_until_timed_ == 0; }
  void timed_call(time_point start, time_point end) noexcept;

  /// `written` identifies the partition, unless the call only read it.
  void timed_partition_call(time_point start, time_point end, const void* written) noexcept;

  /// The loop calls these at the start of each turn, and before each call that it takes from its
  /// mailbox. That call has on average waited for half of the last turn, and for all of this one.
  void begin_turn() noexcept {
    const duration so_far = movable_work();
    calls_came_at_ = so_far - (so_far - std::exchange(turn_began_at_, so_far)) / 2;
  }
  void note_call() noexcept { call_delays_ += call_delay(); }

  /// That estimate, or zero if it is too short to be noted.
  [[nodiscard]] duration call_delay() const noexcept {
    const duration delay = movable_work() - calls_came_at_;
    return delay > delay_bounds[0] ? delay : duration();
  }

  void note_delay(duration delay, bool mobile) noexcept;

  /// Whether a mobile fiber or a call has been delayed since the last `book_delays`.
  [[nodiscard]] bool has_delays() const noexcept {
    return mobile_delays_ + call_delays_ != duration();
  }
  void book_delays(bool another_core_idle) noexcept;

  // Any thread may read the public members from here on.

  [[nodiscard]] duration spent(activity kind) const noexcept {
    return spent_[static_cast<std::size_t>(kind)];
  }

  [[nodiscard]] duration spent_on(group_index group) const noexcept { return spent_on_[group]; }

  /// Each entry counts the delays above `delay_bounds[index]` and not above the next bound.
  std::array<relaxed<std::uint64_t>, delay_bounds.size()> delays_above;
  relaxed<duration> total_delay;
  relaxed<duration> stealable_wait;
  relaxed<std::size_t> queue_depth;

  /// A call that takes less than this is brief, and only one in `brief_calls_per_timing` is timed.
  static constexpr duration brief_call = std::chrono::microseconds(2);
  static constexpr unsigned brief_calls_per_timing = 32;

 private:
  /// The time so far of work behind which, with stealing, no call would have had to wait.
  [[nodiscard]] duration movable_work() const noexcept {
    return spent(activity::mobile) + spent(activity::partitions) - serial_writes_;
  }

  void book_span(activity kind, time_point start, time_point end) noexcept;

  time_point clock_;
  activity doing_ = activity::idle;
  group_index charged_ = default_index;
  unsigned calls_until_timed_ = 1;
  std::array<relaxed<duration>, 5> spent_;
  std::array<relaxed<duration>, most_groups> spent_on_;

  const void* last_written_ = nullptr;
  duration serial_writes_{};  // the time of writes that followed one to the same partition
  // These two are readings of `movable_work`.
  duration turn_began_at_{};
  duration calls_came_at_{};
  duration call_delays_{};
  duration mobile_delays_{};
  // This and `booked_fibers_` hold `spent_` as it was at the last `book_delays`.
  duration booked_calls_{};
  duration booked_fibers_{};
  // This and `recent_fibers_` are exponentially decaying sums of the time spent.
  double recent_calls_ = 0;
  double recent_fibers_ = 0;
};

}  // namespace weft::detail
