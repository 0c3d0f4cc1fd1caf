// Noticing that a core is stuck.
//
// Each core publishes when its present turn began, or when it ran out of work. A turn is meant to
// last one slice, so a turn that began long ago means that the core is inside one long fiber or
// call. One reading tells that, where a counter of switches would need two.
//
// Somebody must look. While any other core is busy, or was a moment ago, one sleeping core is the
// watcher and sleeps with a timeout. When all have been idle for a while, none is.
//
//   a core that gets work                   a core about to sleep
//   1. publish that it is busy              1. count itself as a sleeper
//   2. give up the watch, if it has it      2. give up the watch, if it has it and all are quiet
//   3. if nobody watches, wake a sleeper    3. if another core is busy, take the watch if free
//
// These steps are sequentially consistent, so a busy core and a sleeping one never coexist
// unwatched. Becoming idle is not ordered: at worst the watch ends early, and step 3 begins
// another.
#pragma once

#include <weft/core/detail/spin_lock.hpp>
#include <weft/core/time.hpp>

#include <atomic>
#include <vector>

namespace weft::detail {

class watch {
 public:
  watch(unsigned cores, duration stuck_after) : pulses_(cores), stuck_after_(stuck_after) {}

  /// Called when `core` gets work after being idle. Returns true if it must wake a sleeping core to
  /// watch it.
  [[nodiscard]] bool becomes_busy(unsigned core, time_point now) noexcept;

  /// Called when `core` begins another turn with work.
  void stays_busy(unsigned core, time_point now) noexcept {
    pulses_[core].busy_since.store(now, std::memory_order_relaxed);
  }

  void becomes_idle(unsigned core, time_point now) noexcept {
    pulses_[core].idle_since.store(now, std::memory_order_relaxed);
    pulses_[core].busy_since.store(never, std::memory_order_relaxed);
  }

  [[nodiscard]] bool is_stuck(unsigned core, time_point now) const noexcept {
    return pulses_[core].busy_since.load(std::memory_order_relaxed) <= now - stuck_after_;
  }

  [[nodiscard]] bool is_watcher(unsigned core) const noexcept {
    return watcher_.load(std::memory_order_relaxed) == core;
  }

  /// When `core`, which is about to sleep, must look again. `never` unless it is the watcher. The
  /// watcher looks when a busy core would count as stuck, and often while one is.
  [[nodiscard]] time_point next_look(unsigned core, time_point now) noexcept;

 private:
  static constexpr unsigned nobody = ~0U;

  struct alignas(cache_line) pulse {
    std::atomic<time_point> busy_since{never};
    std::atomic<time_point> idle_since{};
  };

  [[nodiscard]] bool others_active(unsigned core, time_point now) const noexcept;

  std::vector<pulse> pulses_;
  duration stuck_after_;
  alignas(cache_line) std::atomic<unsigned> watcher_{nobody};
};

}  // namespace weft::detail
