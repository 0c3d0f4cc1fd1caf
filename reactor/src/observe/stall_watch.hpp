// What the cores share with the stall detector's thread, which must sleep while they all do.
//
//   a core that wakes                           the detector
//   1. clears its `sleep_flag`                  1. sets `dozing`
//   2. if `dozing`, clears it and posts `bell`  2. if every core's flag is set, waits for `bell`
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
