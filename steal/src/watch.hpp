// Noticing that a core is stuck.
//
// Each core publishes when its present turn began, or when it ran out of work. A turn is meant to
// last one slice, so a turn that began long ago means that the core is inside one long fiber or
// call. One reading tells that, where a counter of switches would need two.
//
// Somebody must look. Looking often costs CPU time, so that is done only during an *alert*, which
// follows each long turn. At other times the patrol makes its slower rounds.
//
// During an alert, while any other core is busy or was a moment ago, one sleeping core is the
// watcher and sleeps with a timeout.
//
//   a core that gets work, or sees an alert    a core about to sleep
//   1. publishes that it is busy               1. counts itself as a sleeper
//   2. gives up the watch, if it has it        2. gives up the watch, if none is needed
//   3. if nobody watches, wakes a sleeper      3. if one is needed, takes the watch if it is free
//
// These steps and `alert_until_` are sequentially consistent, so in an alert a busy core and a
// sleeping one never coexist unwatched. Becoming idle is not ordered: at worst the watch ends
// early, and step 3 begins another.
#pragma once

#include <weft/core/detail/spin_lock.hpp>
#include <weft/core/time.hpp>

#include <algorithm>
#include <atomic>
#include <vector>

namespace weft::detail {

/// Any thread may use it, but only a core itself may say what that core does.
class watch {
 public:
  watch(unsigned cores, duration stuck_after) : pulses_(cores), stuck_after_(stuck_after) {}

  /// Called when `core` gets work after being idle.
  void becomes_busy(unsigned core, time_point now) noexcept { pulses_[core].busy_since.store(now); }

  /// Called when `core` begins another turn with work.
  void stays_busy(unsigned core, time_point now) noexcept {
    pulses_[core].busy_since.store(now, std::memory_order_relaxed);
  }

  void becomes_idle(unsigned core, time_point now) noexcept {
    pulses_[core].idle_since.store(now, std::memory_order_relaxed);
    pulses_[core].busy_since.store(never, std::memory_order_relaxed);
  }

  /// Gives up the watch, if `core` has it.
  void stand_down(unsigned core) noexcept {
    if (watcher_.load() == core) watcher_.store(nobody);
  }

  [[nodiscard]] bool has_watcher() const noexcept { return watcher_.load() != nobody; }

  /// A turn that takes this long raises an alert.
  [[nodiscard]] duration long_turn() const noexcept {
    return std::max(stuck_after_,
                    std::min<duration>(5 * stuck_after_, std::chrono::milliseconds(1)));
  }

  /// Called when a core's fibers and calls have taken `length` in one turn, which is long.
  void note_long_turn(duration length, time_point now) noexcept;

  void alert_until(time_point end) noexcept;
  [[nodiscard]] time_point alert_ends() const noexcept { return alert_until_.load(); }
  [[nodiscard]] bool is_alert(time_point now) const noexcept { return now < alert_ends(); }

  /// Outside an alert no core counts as stuck. An overrun is then likely to be the kernel's work
  /// for a batch of I/O, or another thread's time on the CPU, and a rescue would gain nothing.
  [[nodiscard]] bool is_stuck(unsigned core, time_point now) const noexcept {
    return is_alert(now) &&
           pulses_[core].busy_since.load(std::memory_order_relaxed) <= now - stuck_after_;
  }

  [[nodiscard]] bool is_watcher(unsigned core) const noexcept {
    return watcher_.load(std::memory_order_relaxed) == core;
  }

  /// When `core`, which is about to sleep, must look again. `never` unless it is the watcher. The
  /// watcher looks when a busy core would count as stuck, and often while one is.
  [[nodiscard]] time_point next_look(unsigned core, time_point now) noexcept;

  /// When the present turn of `core` began, or `never` if it is idle.
  [[nodiscard]] time_point turn_began(unsigned core) const noexcept {
    return pulses_[core].busy_since.load();
  }

  /// The earliest of those times.
  [[nodiscard]] time_point oldest_turn_began() const noexcept;

 private:
  static constexpr unsigned nobody = ~0U;

  struct alignas(cache_line) pulse {
    std::atomic<time_point> busy_since{never};
    std::atomic<time_point> idle_since{};
  };

  [[nodiscard]] bool needs_watcher(unsigned core, time_point now) const noexcept;

  std::vector<pulse> pulses_;
  duration stuck_after_;
  alignas(cache_line) std::atomic<time_point> alert_until_{};
  alignas(cache_line) std::atomic<unsigned> watcher_{nobody};
};

}  // namespace weft::detail
