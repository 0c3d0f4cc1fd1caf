// Doing something periodically, without drift.
#pragma once

#include <weft/core/result.hpp>
#include <weft/core/time.hpp>

#include <cstdint>

namespace weft {

/// What an interval does after a tick that came a period or more late.
enum class missed_ticks : std::uint8_t {
  skip,   ///< Drops the ticks that were missed, and keeps to the original times.
  burst,  ///< Delivers the missed ticks back to back, until it has caught up.
  delay,  ///< Starts afresh: the next tick is a whole period after the late one.
};

/// Only one fiber at a time may use an interval. The first tick is one period after construction.
class interval {
 public:
  /// Throws `std::invalid_argument` unless the period is above zero.
  explicit interval(time_span period, missed_ticks policy = missed_ticks::skip);

  /// Waits for the next tick. If the wait fails, that tick is not consumed.
  result<void> tick() noexcept;

  [[nodiscard]] time_point next_tick() const noexcept { return next_; }

  /// Counts the next tick as having happened at `when`.
  void ticked(time_point when) noexcept;

 private:
  duration period_;
  time_point next_;
  missed_ticks policy_;
};

}  // namespace weft
