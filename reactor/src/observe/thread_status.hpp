// What one thread of this process can learn about another, without disturbing it.
#pragma once

#include <weft/core/time.hpp>
#include <weft/reactor/descriptor.hpp>

#include <array>
#include <cstdint>
#include <ctime>
#include <optional>

namespace weft::detail {

/// Where a thread that does not run has entered the kernel.
struct kernel_entry {
  long system_call = -1;  ///< -1 for a fault.
  std::array<std::uintptr_t, 6> arguments{};
  std::uintptr_t stack = 0;
  std::uintptr_t instruction = 0;

  /// Whether it waits with no time limit for a futex, as a mutex or a condition variable does. The
  /// kernel restarts such a wait after a signal.
  [[nodiscard]] bool awaits_futex() const noexcept;
};

/// The thread's files in /proc, kept open. Where they cannot be read, the thread seems to run.
class thread_status {
 public:
  explicit thread_status(int thread);

  /// Whether it is in a wait that a signal would cut short.
  [[nodiscard]] bool sleeps() const noexcept { return state() == 'S'; }

  /// Whether it is in any wait, such as for a disk.
  [[nodiscard]] bool is_blocked() const noexcept;

  /// Empty if it runs or is ready to.
  [[nodiscard]] std::optional<kernel_entry> entry() const noexcept;

 private:
  [[nodiscard]] char state() const noexcept;

  descriptor stat_;
  descriptor system_call_;
};

/// The CPU time that a thread has used. It is safe to ask after the thread has ended.
duration cpu_time_of(int thread) noexcept;

duration process_cpu_time() noexcept;

/// How long a thread has been ready to run without a CPU. Empty if the kernel does not say.
std::optional<duration> run_queue_wait_of(int thread);

/// Signals a thread at a tick of the kernel's clock that finds it computing. Such a signal cannot
/// make a system call fail, since the kernel sends it on the thread's way back to user mode.
class cpu_timer {
 public:
  /// Throws `std::system_error` if the timer cannot be created.
  cpu_timer(int thread, int signal);
  cpu_timer(const cpu_timer&) = delete;
  cpu_timer& operator=(const cpu_timer&) = delete;
  ~cpu_timer() { ::timer_delete(timer_); }

  /// Makes the timer fire at the next tick that finds the thread computing, and then after each
  /// `period` unless that is zero. Any thread may call it.
  void start(duration period = {}) noexcept;

 private:
  timer_t timer_{};
};

}  // namespace weft::detail
