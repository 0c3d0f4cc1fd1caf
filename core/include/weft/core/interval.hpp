// Doing something periodically, without drift.
#pragma once

#include <weft/core/result.hpp>
#include <weft/core/time.hpp>

#include <cstdint>

namespace weft {

/// What an interval does after a tick that came a period or more late.
enum class missed_ticks : std::uint8_t {
  skip,   ///< Drops the ticks that were missed, and keeps to the original times.
  burst,  ///< Gives them one after another, until it has caught up.
  delay,  ///< Starts afresh: the next tick is a whole period after the late one.
};

/// For one fiber at a time. The first tick is one period after it is made.
class interval {
 public:
  /// Throws `std::invalid_argument` unless the period is above zero.
  explicit interval(time_span period, missed_ticks policy = missed_ticks::skip);

  /// Waits for the next tick. If it fails, that tick is still to come.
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
