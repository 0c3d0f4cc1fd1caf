// All that a loop knows of stealing.
#pragma once

#include <weft/core/time.hpp>
#include <weft/reactor/config.hpp>
#include "core/src/fiber/host.hpp"

namespace weft::detail {

/// One core's part in stealing. Calls come from that core, except `inject`. While the core's mode
/// is `off`, the loop calls only `follow` and the three functions for homeless fibers.
class balancer : public shared_run_queue {
 public:
  /// It is called before the first turn in each mode.
  virtual void follow(steal_mode mode, time_point now) noexcept = 0;

  /// It is called in each turn that has work, before any user code runs.
  virtual void working(time_point now) noexcept = 0;

  /// It is called when the user code of the turn that began at `start` has run. `was_spare` says
  /// that the core had only background work.
  virtual void worked_since(time_point start, bool was_spare) noexcept = 0;

  /// It is called when partition calls that are worth stealing are in this core's queue.
  virtual void partition_calls_wait() noexcept = 0;

  /// It is called before the loop runs a partition call that is likely to be long. All else that is
  /// ready on this core has to wait for that.
  virtual void long_call_begins() noexcept = 0;

  /// It is called in each turn that has no work. Returns true if the core should turn again, and
  /// not sleep.
  virtual bool find_work(time_point now) noexcept = 0;

  /// It is called before the core gives spare time to the background. Returns true if it has taken
  /// work from another core.
  virtual bool find_foreground_work(time_point now) noexcept = 0;

  /// It is called after the core has announced its sleep. Returns the time by which it must be
  /// awake again.
  virtual time_point going_to_sleep(time_point now) noexcept = 0;

  /// It is called after each `going_to_sleep`, once the announcement is withdrawn.
  virtual void woke_up() noexcept = 0;

  /// For a thread outside the runtime, this schedules a movable fiber on whichever core gets to it
  /// first. Until then the fiber is homeless.
  virtual void inject(fiber_record& fiber) noexcept = 0;

  /// It is called in each turn, and takes a share of the homeless fibers.
  virtual void collect() noexcept = 0;

  /// The core must ask this after it has announced its sleep, and stay awake if there are any.
  [[nodiscard]] virtual bool has_homeless() const noexcept = 0;
};

}  // namespace weft::detail
