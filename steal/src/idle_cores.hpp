// Which cores are searching for work or asleep, and when to wake one.
//
//   a core with a backlog                 a core about to sleep
//   1. push                               1. stop searching, count itself as a sleeper
//   2. if nobody searches and somebody    2. if nobody searches and some core has a
//      sleeps, wake one sleeper              backlog, stay awake
//
// These steps are sequentially consistent, except that a push is fenced only where it seems to
// begin a backlog. So a backlog is nearly always seen by one side or the other. The last searcher
// to stop takes over the duty of step 2. This only makes help prompt: a core always runs its own
// queue in the end, whatever happens here.
//
// `summoned_` is set from a wake until some core is awake, so that a run of pushes wakes one core.
#pragma once

#include <weft/core/detail/spin_lock.hpp>
#include "reactor/src/loop/cluster.hpp"

#include <atomic>

namespace weft::detail {

class alignas(cache_line) idle_cores {
 public:
  explicit idle_cores(cluster& cores) noexcept : cores_(cores) {}

  /// False if half the cores are searching already.
  bool start_searching() noexcept {
    if (2 * searchers_.load() >= cores_.size()) return false;
    ++searchers_;
    return true;
  }

  /// True if the caller was the last searcher.
  bool stop_searching() noexcept { return --searchers_ == 0; }

  [[nodiscard]] bool anyone_searching() const noexcept { return searchers_.load() != 0; }
  [[nodiscard]] bool anyone_asleep() const noexcept { return sleepers_.load() != 0; }

  void falling_asleep() noexcept { ++sleepers_; }

  /// True if the caller was summoned.
  bool woke_up() noexcept {
    --sleepers_;
    return summoned_.load() && summoned_.exchange(false);
  }

  /// Wakes a sleeper, unless one is waking already.
  void summon() noexcept {
    if (!anyone_asleep() || summoned_.load() || summoned_.exchange(true)) return;
    if (!wake_one()) summoned_.store(false);
  }

  /// False if no core was asleep.
  bool wake_one() noexcept {
    for (unsigned core = 0; core < cores_.size(); ++core) {
      if (cores_.loop(core).wake()) return true;
    }
    return false;
  }

 private:
  cluster& cores_;
  std::atomic<unsigned> searchers_{0};
  std::atomic<unsigned> sleepers_{0};
  std::atomic<bool> summoned_{false};
};

}  // namespace weft::detail
