// All that a loop knows of stealing.
#pragma once

#include <weft/core/time.hpp>
#include "core/src/fiber/host.hpp"

namespace weft::detail {

/// One core's part in stealing. Calls come from that core, except `inject`.
class balancer : public shared_run_queue {
 public:
  /// It is called in each turn, and takes a share of the fibers that belong to no core.
  virtual void collect() noexcept = 0;

  /// It is called in each turn that has work, before any user code runs.
  virtual void working(time_point now) noexcept = 0;

  /// It is called when partition calls that are worth stealing are in this core's queue.
  virtual void partition_calls_wait() noexcept = 0;

  /// It is called before the loop runs a partition call that is likely to be long. All else that is
  /// ready on this core has to wait for that.
  virtual void long_call_begins() noexcept = 0;

  /// It is called in each turn that has no work. Returns true if the core should turn again, and
  /// not sleep.
  virtual bool find_work(time_point now) noexcept = 0;

  /// It is called after the core has announced its sleep. Returns the time by which it must be
  /// awake again.
  virtual time_point going_to_sleep(time_point now) noexcept = 0;

  /// It is called after each `going_to_sleep`, once the announcement is withdrawn.
  virtual void woke_up() noexcept = 0;

  /// For a thread outside the runtime, this schedules a movable fiber on whichever core gets to it
  /// first.
  virtual void inject(fiber_record& fiber) noexcept = 0;
};

}  // namespace weft::detail
