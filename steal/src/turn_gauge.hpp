// How long one core's turns and fibers run, not counting the time in which its thread had lost its
// CPU. Such a thread cannot be poked, so watching it more closely would not help.
//
// It is for that core, unless a member says otherwise.
#pragma once

#include <weft/core/detail/relaxed.hpp>
#include "reactor/src/loop/event_loop.hpp"

#include <algorithm>
#include <cstdint>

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

  /// Returns the part of the turn's `length` for which its own code held the core.
  duration turn_ends(duration length) noexcept {
    in_turn_ = false;
    if (length >= long_turn_) {
      const thread_usage used = own_usage();
      if (used.times_blocked <= times_blocked_)
        length = std::min(length, used.cpu_time - cpu_time_.get());
    }
    if (const std::uint64_t runs = counted(counter::switches) - switches_; runs > 0) {
      constexpr double kept = 31.0 / 32;
      recent_time_ = kept * recent_time_ + static_cast<double>(length.count());
      recent_runs_ = kept * recent_runs_ + static_cast<double>(runs);
    }
    return length;
  }

  /// How long a fiber has lately run at a time, on average.
  [[nodiscard]] duration usual_run() const noexcept {
    return duration(static_cast<duration::rep>(recent_time_ / recent_runs_));
  }

  /// Whether a fiber or a call is what makes the present turn long. If not, the thread is in the
  /// next poll, or waits for a CPU. Any thread may ask.
  [[nodiscard]] bool is_held_by_own_code() const noexcept {
    return in_turn_ && !loop_.io().is_short_of(cpu_time_.get() + long_turn_);
  }

 private:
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
  // These are exponentially decaying sums over the turns.
  double recent_time_ = 0;
  double recent_runs_ = 1;

  relaxed<bool> in_turn_;
  std::uint64_t switches_ = 0;  // when the turn began

  // The thread's usage, at most half of a long turn before the present one began.
  time_point usage_read_at_;
  relaxed<duration> cpu_time_;
  long times_blocked_ = 0;
};

}  // namespace weft::detail
