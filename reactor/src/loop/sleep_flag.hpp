// How a thread that sends something to a core knows whether it has to wake that core.
//
//   the sender                          the core
//   1. pushes to an inbox               1. sets the flag
//   2. if the flag is set, clears it    2. looks at every inbox again
//      and wakes the core's driver      3. if all are empty, sleeps in the driver
//
// All four accesses are sequentially consistent, so the sender sees the flag or the core sees the
// item. A wake that comes before step 3 stays pending in the driver. Only the sender that clears
// the flag wakes the driver, so a sleep costs one system call however many threads send.
#pragma once

#include <weft/core/detail/spin_lock.hpp>

#include <atomic>

namespace weft::detail {

class alignas(cache_line) sleep_flag {
 public:
  /// The core calls these around its sleep.
  void announce() noexcept { asleep_.store(true); }
  void withdraw() noexcept { asleep_.store(false); }

  /// A sender calls this after its push. True if it must wake the driver.
  [[nodiscard]] bool claim_wake() noexcept { return asleep_.load() && asleep_.exchange(false); }

  [[nodiscard]] bool is_set() const noexcept { return asleep_.load(); }

 private:
  std::atomic<bool> asleep_{false};
};

}  // namespace weft::detail
