#include "reactor/src/io/uring/poke_sender.hpp"

#include <weft/core/detail/panic.hpp>

#include <unistd.h>
#include <csignal>
#include <system_error>

namespace weft::detail {
namespace {

constexpr duration careful_for = std::chrono::minutes(1);

/// Examinations are spaced out, because reading a thread's /proc files takes several microseconds.
constexpr duration between_examinations = std::chrono::milliseconds(1);

}  // namespace

poke_sender::poke_sender(int thread, int signal)
    : thread_(thread), signal_(signal), status_(thread) {
  try {
    timer_.emplace(thread, signal);
  } catch (const std::system_error&) {
    // Do without the timer. The user's other processes may have used up the limit on pending
    // signals, or a sandbox may deny the call.
  }
}

poke_outcome poke_sender::poke(function_ref<bool()> still_stuck) noexcept {
  const time_point now = std::chrono::steady_clock::now();
  const bool careful = now < careful_until_.get();
  if (!careful && is_on_a_cpu()) return signal_now();
  if (now < next_examination_.get()) return poke_outcome::not_sent;
  next_examination_ = now + between_examinations;

  if (status_.sleeps()) {
    const auto entry = status_.entry();
    if (entry && entry->awaits_futex()) {
      if (!careful) return signal_now();
    } else if ((entry || status_.sleeps()) && still_stuck()) {
      // A core that is no longer stuck may only be asleep in its driver.
      become_careful(now);
    }
  }
  poke_later();
  return poke_outcome::sent_for_later;
}

void poke_sender::poke_later() noexcept {
  if (timer_) timer_->start();
}

void poke_sender::become_careful(time_point now) noexcept {
  if (careful_until_.get() == time_point()) {
    report(
        "a fiber sleeps in a system call, which makes rescuing its core slower for a minute each "
        "time: make such calls in weft::blocking()");
  }
  careful_until_ = now + careful_for;
}

bool poke_sender::is_on_a_cpu() const noexcept {
  const duration before = cpu_time_of(thread_);
  return cpu_time_of(thread_) != before;
}

poke_outcome poke_sender::signal_now() const noexcept {
  return ::tgkill(::getpid(), thread_, signal_) == 0 ? poke_outcome::sent : poke_outcome::not_sent;
}

}  // namespace weft::detail
