// A timer that does not need a core, so that it rings even if every core is stuck or asleep.
// Whatever runs the loops provides it.
#pragma once

#include <weft/core/time.hpp>

#include <functional>
#include <utility>

namespace weft::detail {

class alarm_clock {
 public:
  alarm_clock() noexcept = default;
  alarm_clock(const alarm_clock&) = delete;
  alarm_clock& operator=(const alarm_clock&) = delete;
  virtual ~alarm_clock() = default;

  /// It must be called before the first `set`. `listener` is given the time, on no core.
  virtual void ring_for(std::function<void(time_point)> listener) noexcept {
    listener_ = std::move(listener);
  }

  /// Makes it ring once, at `when`. Any thread may call this, and so may the listener.
  virtual void set(time_point when) noexcept = 0;

 protected:
  void ring(time_point now) const noexcept { listener_(now); }

 private:
  std::function<void(time_point)> listener_;
};

}  // namespace weft::detail
