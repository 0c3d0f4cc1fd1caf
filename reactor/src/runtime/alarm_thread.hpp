// The alarm clock of real cores: a thread that waits for a timer of the kernel's. Setting that
// timer wakes no thread, and costs less than a wake-up would.
#pragma once

#include <weft/reactor/descriptor.hpp>
#include "reactor/src/loop/alarm.hpp"

#include <pthread.h>
#include <mutex>

namespace weft::detail {

class alarm_thread final : public alarm_clock {
 public:
  /// Throws `std::system_error` if the timer or the thread cannot be made.
  alarm_thread();
  alarm_thread(const alarm_thread&) = delete;
  alarm_thread& operator=(const alarm_thread&) = delete;

  /// No core may still call `set`.
  ~alarm_thread() override;

  void ring_for(std::function<void(time_point)> listener) noexcept override;
  void set(time_point when) noexcept override;

 private:
  void wait_and_ring() noexcept;

  descriptor timer_;
  std::mutex ringing_;  // keeps the listener from putting off the ring that ends the thread
  bool stopping_ = false;
  pthread_t thread_{};
};

}  // namespace weft::detail
