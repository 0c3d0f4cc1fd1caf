#include "reactor/src/runtime/alarm_thread.hpp"

#include "reactor/src/runtime/thread.hpp"

#include <sys/timerfd.h>
#include <unistd.h>
#include <cstdint>
#include <system_error>

namespace weft::detail {

alarm_thread::alarm_thread()
    : timer_(created(::timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC), "cannot create a timer")) {
  const auto main = [](void* self) -> void* {
    static_cast<alarm_thread*>(self)->wait_and_ring();
    return nullptr;
  };
  constexpr std::size_t stack_size = std::size_t{1} << 20;
  const auto started = start_thread("weft-watch", main, this, {.most = stack_size});
  if (!started) {
    throw std::system_error(started.error(), "cannot start a thread to watch for stuck cores");
  }
  thread_ = *started;
}

alarm_thread::~alarm_thread() {
  {
    const std::lock_guard hold(ringing_);
    stopping_ = true;
    set(std::chrono::steady_clock::now());
  }
  ::pthread_join(thread_, nullptr);
}

/// The thread is running already, and the lock is what hands the listener to it.
void alarm_thread::ring_for(std::function<void(time_point)> listener) noexcept {
  const std::lock_guard hold(ringing_);
  alarm_clock::ring_for(std::move(listener));
}

void alarm_thread::set(time_point when) noexcept {
  const itimerspec setting{.it_interval = {}, .it_value = to_timespec(when.time_since_epoch())};
  ::timerfd_settime(timer_.get(), TFD_TIMER_ABSTIME, &setting, nullptr);
}

void alarm_thread::wait_and_ring() noexcept {
  for (;;) {
    std::uint64_t rings = 0;
    if (::read(timer_.get(), &rings, sizeof rings) < 0) continue;  // a signal has cut it short
    const std::lock_guard hold(ringing_);
    if (stopping_) return;
    ring(std::chrono::steady_clock::now());
  }
}

}  // namespace weft::detail
