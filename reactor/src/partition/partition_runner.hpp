// One core's part in running the partition calls that their callers could not run at once.
//
// The core that ends a call goes on with the next ones of that partition, whose data is in its
// cache. It keeps one call to itself only while it has nothing else to do. All others wait in its
// mailbox, where an idle core can take them. If this core is stuck, so can a busy one.
#pragma once

#include "core/src/fiber/scheduler.hpp"
#include "reactor/src/partition/partition.hpp"

#include <cstddef>

namespace weft::detail {

/// It is for the owning core, unless a member says otherwise.
class partition_runner {
 public:
  explicit partition_runner(event_loop& own) noexcept : own_(own) {}

  /// Runs `work` as a call to `part`, to which the thread must have that access.
  static void run_inside(scheduler& here, partition& part, access_kind kind,
                         function_ref<void()> work) noexcept {
    const scheduler::fiberless shard_context(here, nullptr);
    if (!part.load.times_next_call()) return work();
    const time_point start = here.host().now();
    work();
    const time_point end = here.host().now();
    part.load.timed_call(start, end, here.random());
    here.meter().timed_partition_call(start, end, kind == access_kind::write ? &part : nullptr);
  }

  /// For shard context on the partition's home core: runs `work` under the lease, and passes the
  /// lease on. It returns false if calls from before a change of mode, or those that had to line up
  /// behind them, have the lease.
  [[nodiscard]] bool try_at_home(partition& part, access_kind kind,
                                 function_ref<void()> work) noexcept;

  // For the running fiber.

  /// Runs `work` under the lease, which the fiber has taken, and passes the lease on.
  void run_for_fiber(partition& part, access_kind kind, function_ref<void()> work) noexcept;

  /// Makes `call` wait for its partition.
  void line_up(partition_call& call) noexcept;

  /// Leaves calls to this core's loop, and to thieves.
  void queue(partition_calls calls) noexcept;

  /// Whether a call to `part` has to go to another core, because stealing is off and that is its
  /// home.
  [[nodiscard]] bool must_send_home(const partition& part) const noexcept;
  void send_home(partition_call& call) noexcept;

  /// Any core may call this.
  void post(partition_call& call) noexcept;

  // For the loop.

  [[nodiscard]] bool has_calls() const noexcept;

  /// Runs calls until none is left or the slice that began at `now` is over. Returns the time.
  time_point run_slice(time_point now) noexcept;

  /// Puts the call that this core has kept where thieves can take it, and calls them. The loop must
  /// call this before it runs any other code of the user's.
  void offer_next() noexcept;

  /// Takes the older half of the calls in `victim`'s mailbox. False if there were none.
  bool steal_from(event_loop& victim) noexcept;

 private:
  void run_leased(partition& part, access_kind kind, function_ref<void()> work) noexcept;
  void run(partition_call& call, partition_calls& granted) noexcept;
  void pass_on_from_fiber(partition_calls& granted) noexcept;
  void pass_on(partition_calls& granted) noexcept;
  void call_for_help() noexcept;

  event_loop& own_;
  partition_call* next_ = nullptr;
};

}  // namespace weft::detail
