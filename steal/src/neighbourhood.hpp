// A few cores that look at one another's queues: which of them are searching for work or asleep,
// and when to wake one. However many cores there are, an idle core reads and writes only its
// neighbours' cache lines, unless another core has asked for help on the board. Only watch.hpp
// and patrol.hpp look at all of them.
//
//   a core with a backlog                 a core about to sleep
//   1. pushes                             1. stops searching, and counts itself as a sleeper
//   2. if no neighbour searches,          2. if no neighbour searches, and a neighbour or a
//      wakes one                             core on the board has a backlog, stays awake
//   3. if none sleeps either, goes on the
//      board, and does 2 for the others
//
// These steps are sequentially consistent, except that a push is fenced only where it seems to
// begin a backlog. So a backlog is nearly always seen by one side or the other. The last searcher
// to stop takes over the duty of steps 2 and 3. This only makes help prompt: a core always runs its
// own queue in the end, whatever happens here.
//
// `summoned_` is set from a wake until some core is awake, so that a run of pushes wakes one core.
#pragma once

#include <weft/core/detail/spin_lock.hpp>
#include "reactor/src/loop/cluster.hpp"

#include <atomic>

namespace weft::detail {

class neighbourhood {
 public:
  static constexpr unsigned largest = 8;

  /// It is the cores from `first` on.
  neighbourhood(cluster& cores, unsigned first, unsigned size) noexcept
      : cores_(cores), first_(first), size_(size) {}

  [[nodiscard]] unsigned size() const noexcept { return size_; }
  [[nodiscard]] unsigned member(unsigned index) const noexcept { return first_ + index % size_; }
  [[nodiscard]] bool has(unsigned core) const noexcept { return core - first_ < size_; }

  /// False if half of its cores are searching already.
  bool start_searching() noexcept {
    if (2 * searchers_.load() >= size_) return false;
    ++searchers_;
    return true;
  }

  /// True if the caller was the last searcher.
  bool stop_searching() noexcept { return --searchers_ == 0; }

  [[nodiscard]] bool anyone_searching() const noexcept { return searchers_.load() != 0; }

  [[nodiscard]] bool anyone_idle() const noexcept {
    return anyone_searching() || sleepers_.load() != 0;
  }

  void falling_asleep() noexcept { ++sleepers_; }

  /// True if the caller was summoned.
  bool woke_up() noexcept {
    --sleepers_;
    return answer_summons();
  }

  /// A core that changes its mode calls this too. It may have been summoned while its mode was
  /// `off`.
  bool answer_summons() noexcept { return summoned_.load() && summoned_.exchange(false); }

  /// Wakes a sleeper, unless one is waking already. False if none sleeps.
  bool summon() noexcept {
    if (sleepers_.load() == 0) return false;
    if (summoned_.load() || summoned_.exchange(true) || wake_one()) return true;
    summoned_.store(false);
    return false;
  }

  /// False if no core was asleep.
  bool wake_one() noexcept {
    for (unsigned index = 0; index < size_; ++index) {
      if (cores_.loop(member(index)).wake()) return true;
    }
    return false;
  }

 private:
  cluster& cores_;
  unsigned first_;
  unsigned size_;
  alignas(cache_line) std::atomic<unsigned> searchers_{0};
  std::atomic<unsigned> sleepers_{0};
  std::atomic<bool> summoned_{false};
};

}  // namespace weft::detail
