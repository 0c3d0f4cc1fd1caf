// Sends pokes to one core's thread without making its system calls fail.
//
// A signal makes `poll`, `nanosleep` and their like fail with EINTR, whatever SA_RESTART says. So
// one is sent at once only to a thread that is on a CPU, or that waits for a futex with no time
// limit. Any other is left to a `cpu_timer`, which is safe but takes until the kernel's next tick.
//
// A thread that is on a CPU may still enter such a call in the microseconds that the signal takes
// to arrive. So for a minute after a thread has been seen asleep in one, only the timer pokes it.
//
// Any core may call this. The atomics only pace it, and order nothing.
#pragma once

#include <weft/core/detail/function_ref.hpp>
#include <weft/core/detail/relaxed.hpp>
#include "reactor/src/io/driver.hpp"
#include "reactor/src/observe/thread_status.hpp"

#include <optional>

namespace weft::detail {

class poke_sender {
 public:
  poke_sender(int thread, int signal);

  /// These two implement `driver::poke` and `driver::poke_later`.
  poke_outcome poke(function_ref<bool()> still_stuck) noexcept;
  void poke_later() noexcept;

 private:
  [[nodiscard]] bool is_on_a_cpu() const noexcept;
  [[nodiscard]] poke_outcome signal_now() const noexcept;
  void become_careful(time_point now) noexcept;

  int thread_;
  int signal_;
  thread_status status_;
  std::optional<cpu_timer> timer_;  // if it is empty, pokes that need the timer are dropped
  relaxed<time_point> careful_until_;
  relaxed<time_point> next_examination_;
};

}  // namespace weft::detail
