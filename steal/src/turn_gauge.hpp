// How long one core's turns and fibers run, not counting the time in which its thread had lost its
// CPU. Such a thread cannot be poked, so watching it more closely would not help.
//
// It is for that core, unless a member says otherwise.
#pragma once

#include <weft/core/detail/relaxed.hpp>
#include "reactor/src/loop/event_loop.hpp"

#include <algorithm>
#include <cstdint>
#include <utility>

namespace weft::detail {

class alignas(cache_line) turn_gauge {
 public:
  turn_gauge(event_loop& loop, duration long_turn) noexcept : loop_(loop), long_turn_(long_turn) {}

  void turn_begins(time_point now) noexcept {
    in_turn_ = true;
    switches_ = counted(counter::switches);
    if (now - usage_read_at_ < long_turn_ / 2) return;
    const thread_usage used = own_usage();
    cpu_time_ = used.cpu_time;
    times_blocked_ = used.times_blocked;
    usage_read_at_ = now;
  }

  /// Returns the part of the turn's `length` for which its own code held the core. A spare turn
  /// says nothing about the foreground's runs.
  duration turn_ends(duration length, bool was_spare) noexcept {
    in_turn_ = false;
    if (length >= long_turn_) {
      const thread_usage used = own_usage();
      if (used.times_blocked <= times_blocked_)
        length = std::min(length, used.cpu_time - cpu_time_.get());
    }
    if (const std::uint64_t runs = counted(counter::switches) - switches_; runs > 0 && !was_spare) {
      runs_ += runs;
      const auto count = static_cast<duration::rep>(runs);
      recent_time_ += length - recent_time_ / turns_remembered;
      recent_runs_ += count * one_run - recent_runs_ / turns_remembered;
      run_before_ = std::exchange(last_run_, length / count);
    }
    return length;
  }

  /// How long a fiber has lately run at a time, on average.
  [[nodiscard]] duration average_run() const noexcept {
    return recent_time_ * one_run / recent_runs_;
  }

  /// The same for the quicker of the last two turns. One slow turn may be a preemption.
  [[nodiscard]] duration latest_run() const noexcept { return std::min(last_run_, run_before_); }

  /// How many times the core has run a fiber, other than in spare time. Any thread may ask.
  [[nodiscard]] std::uint64_t runs() const noexcept { return runs_; }

  /// Whether a fiber or a call is what makes the present turn long. If not, the thread is in the
  /// next poll, or waits for a CPU. Any thread may ask.
  [[nodiscard]] bool is_held_by_own_code() const noexcept {
    return in_turn_ && !loop_.io().is_short_of(cpu_time_.get() + long_turn_);
  }

 private:
  static constexpr duration::rep turns_remembered = 32;
  static constexpr duration::rep one_run = 256;

  [[nodiscard]] std::uint64_t counted(counter kind) const noexcept {
    return loop_.fibers().counters().get(kind);
  }

  /// The loop's own sleeps do not count as blocking.
  [[nodiscard]] thread_usage own_usage() const noexcept {
    thread_usage used = loop_.io().usage();
    used.times_blocked -= static_cast<long>(counted(counter::sleeps));
    return used;
  }

  event_loop& loop_;
  duration long_turn_;
  // These two are exponentially decaying sums over the turns.
  duration recent_time_{};
  duration::rep recent_runs_ = one_run;
  // These are the average runs of the last two turns.
  duration last_run_{};
  duration run_before_{};

  relaxed<std::uint64_t> runs_;
  relaxed<bool> in_turn_;
  std::uint64_t switches_ = 0;  // when the turn began

  // The thread's usage, at most half of a long turn before the present one began.
  time_point usage_read_at_;
  relaxed<duration> cpu_time_;
  long times_blocked_ = 0;
};

}  // namespace weft::detail
