// The runtime's clock, and deadlines that saturate instead of overflowing.
#pragma once

#include <chrono>
#include <ctime>

namespace weft {

using duration = std::chrono::steady_clock::duration;
using time_point = std::chrono::steady_clock::time_point;

/// A deadline that never passes.
inline constexpr time_point never = time_point::max();

/// The current time. On a core it comes from that core's driver, elsewhere from `steady_clock`.
time_point now() noexcept;

/// Any `std::chrono::duration`, rounded up and clamped to [0, duration::max()].
class time_span {
 public:
  template <class Rep, class Period>
  constexpr time_span(std::chrono::duration<Rep, Period> span) noexcept {
    constexpr double longest = 9.2e18;  // just inside the range of a 64-bit count
    const double nanoseconds = std::chrono::duration<double, std::nano>(span).count();
    if (nanoseconds >= longest) {
      length_ = duration::max();
    } else if (nanoseconds > 0) {
      length_ = std::chrono::ceil<duration>(span);
    }
  }

  [[nodiscard]] constexpr duration length() const noexcept { return length_; }

 private:
  duration length_{};
};

/// `start + span`, or `never` if that is beyond the clock's range.
constexpr time_point deadline_after(time_span span, time_point start) noexcept {
  return start >= never - span.length() ? never : start + span.length();
}

inline time_point deadline_after(time_span span) noexcept {
  return deadline_after(span, now());
}

/// A span that is not negative, as system calls take it.
template <class Timespec = timespec>
Timespec to_timespec(duration span) noexcept {
  return {.tv_sec = span / std::chrono::seconds(1),
          .tv_nsec = (span % std::chrono::seconds(1)).count()};
}

}  // namespace weft
