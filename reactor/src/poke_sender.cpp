#include "poke_sender.hpp"

#include <unistd.h>
#include <csignal>
#include <algorithm>

namespace weft::detail {
namespace {

constexpr duration longest_care = std::chrono::days(365);

/// Reading a thread's files takes several microseconds.
constexpr duration between_examinations = std::chrono::milliseconds(1);

}  // namespace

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
      if (!careful) careful_for_ = std::min(careful_for_.get() * 10, longest_care);
      careful_until_ = now + careful_for_.get();
    }
  }
  poke_later();
  return poke_outcome::sent_for_later;
}

bool poke_sender::is_on_a_cpu() const noexcept {
  const duration before = cpu_time_of(thread_);
  return cpu_time_of(thread_) != before;
}

poke_outcome poke_sender::signal_now() const noexcept {
  return ::tgkill(::getpid(), thread_, signal_) == 0 ? poke_outcome::sent : poke_outcome::not_sent;
}

}  // namespace weft::detail
