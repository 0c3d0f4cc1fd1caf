// Whether a core that has nothing to do should spin or sleep.
//
// It spins for a short time, and only while that has lately been long enough for more work to come.
#pragma once

#include <weft/core/time.hpp>

#include <utility>

namespace weft::detail {

class idle_policy {
 public:
  explicit idle_policy(duration spin) noexcept : spin_(spin) {}

  void found_work(time_point now) noexcept {
    // Waking from a sleep takes about as long as a spin, so allow for that at both ends of a call.
    if (idle_since_ != never) spinning_pays_ = now - std::exchange(idle_since_, never) < 4 * spin_;
  }

  /// True if the core had work until now.
  bool found_none(time_point now) noexcept {
    if (idle_since_ != never) return false;
    idle_since_ = now;
    return true;
  }

  [[nodiscard]] bool spinning_pays() const noexcept { return spinning_pays_; }

  [[nodiscard]] bool should_sleep(time_point now) const noexcept {
    return !spinning_pays_ || now - idle_since_ >= spin_;
  }

 private:
  duration spin_;
  time_point idle_since_ = never;
  bool spinning_pays_ = false;
};

}  // namespace weft::detail
