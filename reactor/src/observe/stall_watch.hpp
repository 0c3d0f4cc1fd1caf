// What the cores share with the stall detector's thread, which must sleep while they all do.
//
//   a core that wakes                      the detector
//   1. clear its mailbox's `asleep`        1. set `dozing`
//   2. if `dozing`: clear it, and post     2. if every core is `asleep`, wait for `bell`
//
// All four accesses are sequentially consistent, so no core works unwatched.
#pragma once

#include <weft/core/detail/relaxed.hpp>
#include <weft/core/detail/spin_lock.hpp>

#include <semaphore.h>
#include <atomic>
#include <cstdint>

namespace weft::detail {

struct alignas(cache_line) stall_watch {
  stall_watch() noexcept { ::sem_init(&bell, 0, 0); }

  void core_woke() noexcept {
    if (dozing.load() && dozing.exchange(false)) ::sem_post(&bell);
  }

  std::atomic<bool> dozing{false};
  sem_t bell{};
  relaxed<std::uint64_t> found;
};

}  // namespace weft::detail
