// Sends pokes to one core's thread without making its system calls fail.
//
// A signal makes `poll`, `nanosleep` and their like fail with EINTR, whatever SA_RESTART says. So
// one is sent at once only to a thread that is on a CPU, or in a wait that the kernel restarts. Any
// other is left to a `cpu_timer`, which is safe but takes until the kernel's next tick.
//
// A thread that is on a CPU may still enter such a call in the microseconds that the signal takes
// to arrive. So once a thread has been seen asleep in one, it gets only the timer's for a while,
// and for longer each time that it is seen there again after that while has ended.
//
// Any core may call this. The times only pace it, and order nothing.
#pragma once

#include <weft/core/detail/function_ref.hpp>
#include <weft/core/detail/relaxed.hpp>
#include <weft/reactor/detail/driver.hpp>
#include "thread_status.hpp"

namespace weft::detail {

class poke_sender {
 public:
  /// Throws `std::system_error`.
  poke_sender(int thread, int signal)
      : thread_(thread), signal_(signal), status_(thread), timer_(thread, signal) {}

  /// As in `driver`.
  poke_outcome poke(function_ref<bool()> still_stuck) noexcept;
  void poke_later() noexcept { timer_.start(); }

 private:
  [[nodiscard]] bool is_on_a_cpu() const noexcept;
  [[nodiscard]] poke_outcome signal_now() const noexcept;

  int thread_;
  int signal_;
  thread_status status_;
  cpu_timer timer_;
  relaxed<duration> careful_for_{std::chrono::seconds(1)};  // a tenth of the next such while
  relaxed<time_point> careful_until_;
  relaxed<time_point> next_examination_;
};

}  // namespace weft::detail
