// All that a loop knows of stealing.
#pragma once

#include <weft/core/time.hpp>
#include "core/src/fiber/host.hpp"

namespace weft::detail {

/// One core's part in stealing. Calls come from that core, except `inject`.
class balancer : public shared_run_queue {
 public:
  /// Each turn: takes a share of the fibers that belong to no core.
  virtual void collect() noexcept = 0;

  /// Each turn that has work, before any user code runs.
  virtual void working(time_point now) noexcept = 0;

  /// Each turn that has none. True if the core should turn again, and not sleep.
  virtual bool find_work(time_point now) noexcept = 0;

  /// After the core has announced its sleep. Returns when it must be awake again at the latest.
  virtual time_point going_to_sleep(time_point now) noexcept = 0;

  /// After each `going_to_sleep`, once the announcement is withdrawn.
  virtual void woke_up() noexcept = 0;

  /// A thread outside the runtime: schedules a movable fiber on whichever core gets to it first.
  virtual void inject(fiber_record& fiber) noexcept = 0;
};

}  // namespace weft::detail
