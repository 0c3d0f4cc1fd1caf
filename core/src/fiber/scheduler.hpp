// One core's fibers: which is running, which are ready, and the switches between them.
//
// Fibers switch straight to one another, and to the host's loop when none is ready or the slice is
// over. A fiber cannot queue or park itself while it is still on its stack, since another core
// could resume it there. It leaves that step to the next context, which takes it in
// `finish_switch`.
//
// A fiber that only this core can run need not park until the next fiber's run is over. Until then
// it is the `parking_late` fiber, and to other threads it is still on its way to parking. If that
// next fiber is the one to wake it, as when two take turns, neither has to touch its state word.
//
// Members are for the owning core unless they say otherwise. A call that suspends may return on
// another core: the scheduler that it was made on must not be used afterwards.
#pragma once

#include <weft/core/detail/core_base.hpp>
#include <weft/core/detail/fiber_record.hpp>
#include "core/src/fiber/context.hpp"
#include "core/src/fiber/core_parts.hpp"
#include "core/src/fiber/run_queue.hpp"
#include "core/src/time/clock_pacer.hpp"

#include <algorithm>
#include <cstdint>
#include <utility>

namespace weft::detail {

class scheduler : public core_base, private context_switcher, public core_parts {
 public:
  static constexpr duration slice = std::chrono::microseconds(50);

  scheduler(detail::host& host, const core_settings& settings) noexcept;

  // These are as in `core_base`.
  static scheduler* current() noexcept { return static_cast<scheduler*>(core_base::current()); }
  static scheduler& required(const char* operation) noexcept {
    return static_cast<scheduler&>(core_base::required(operation));
  }
  static scheduler& pinned(const char* operation) noexcept {
    return static_cast<scheduler&>(core_base::pinned(operation));
  }

  // For the host.

  /// Makes this the calling thread's scheduler, with the loop on the caller's stack.
  void enter_thread() noexcept;

  /// Changes the calling thread's scheduler to one that has entered it before, or to none.
  static void make_current(scheduler* next) noexcept;

  /// Lets thieves take this core's movable fibers from `queue`, or keeps them if that is null.
  void share_through(shared_run_queue* queue) noexcept {
    ready_.share_through(queue);
    shares_work_ = queue != nullptr || (settings().chaos && settings().fibers_move);
  }

  /// Whether fibers and partition calls are leaving this core, by stealing or by chaos. Just after
  /// a change of mode one may leave although this is false, so it may only decide what is faster.
  [[nodiscard]] bool shares_work() const noexcept { return shares_work_; }

  /// Schedules fibers that became ready at some time since the turn that began at `last_turn`.
  void admit(fiber_queue& arrived, time_point last_turn) noexcept;

  /// Whether a fiber is deferred or can run, or something is due.
  [[nodiscard]] bool has_work(time_point now) noexcept {
    return (shard().is_away() ? ready_.has_unpinned() : !ready_.empty()) || deferred_ != nullptr ||
           next_due() <= now || (ready_.may_have_other_groups() && ready_groups() != 0);
  }

  /// The groups that have a fiber which can run.
  [[nodiscard]] group_set ready_groups() noexcept { return ready_.ready_groups(shard().is_away()); }

  [[nodiscard]] bool has_deferred(group_index group) const noexcept {
    return deferred_ != nullptr && deferred_->group == group;
  }

  /// Fires the mobile fibers' timeouts. A movable fiber that ran out of budget is queued behind
  /// everything that they and the last poll woke, where a thief can take it.
  void begin_turn(time_point now) noexcept;

  /// Does the same for the local timers, and for any other fiber that ran out of budget.
  void tend_shard(time_point now) noexcept;

  /// Runs fibers of the default group until none is ready or the slice is over at `end`.
  void run_slice(time_point end) noexcept;

  /// The same for any group. A slice of spare time also ends when there is anything else to do.
  void run_slice_of(group_index group, time_point end, bool is_spare) noexcept;

  // For the running fiber.

  void yield() noexcept;

  /// Yields until after the host's next poll.
  void defer() noexcept;

  /// Moves the running fiber to `target`, where it goes on.
  void move_to(scheduler& target) noexcept;

  /// How far the running fiber is past the end of the slice, if by more than another slice and it
  /// may be made to yield. Otherwise zero.
  [[nodiscard]] duration overrun() noexcept;

  /// Yields for long enough that the work which has waited for an overrun can be done.
  void give_way(duration overrun) noexcept;

  [[nodiscard]] bool slice_is_over() noexcept {
    meter().advance(host().checkpoint());
    return meter().clock() >= slice_end_ || (slice_is_spare_ && foreground_has_work());
  }

  /// The running fiber has left I/O for the next poll to submit. Its switch will read the clock,
  /// and end the slice unless the fiber was brief: batching saves little beside long fibers, and
  /// the reply of one would wait for the whole of the next.
  void io_awaits_poll() noexcept {
    switch_pacer_.expire();
    io_started_ = io_unpolled_ = true;
  }

  /// Parks the `parking_late` fiber now, if there is one.
  void finish_parking() noexcept {
    if (parking_late_ != nullptr) park_late_fiber();
  }

  /// Makes the next switch go to the loop, which has urgent work.
  void end_slice() noexcept {
    slice_end_ = std::min(slice_end_, meter().clock());
    switch_pacer_.expire();
  }

  /// Runs `work` on the thread's own stack and in the loop's floating-point mode, from a fiber or
  /// from the loop. `work` must not suspend, or call this again.
  void run_on_thread_stack(function_ref<void()> work) noexcept {
    running_ != nullptr || hidden_ != nullptr ? run_on_top(loop_, work) : work();
  }

  // For shard context.

  /// While one lives there is no running fiber: this is shard context. It acts for `shard`, whose
  /// lease the thread must hold, or for no core if that is null. The fiber keeps its `errno`, as it
  /// would if the work ran on another core.
  class fiberless {
   public:
    fiberless(scheduler& here, scheduler* shard) noexcept
        : here_(here),
          hidden_(here.running_),
          acted_for_(std::exchange(here.acts_for_, shard)),
          errno_(here.thread_errno()) {
      if (hidden_ != nullptr) here.hidden_ = hidden_;
      here.running_ = nullptr;
    }
    fiberless(const fiberless&) = delete;
    fiberless& operator=(const fiberless&) = delete;
    ~fiberless() {
      here_.running_ = hidden_;
      if (hidden_ != nullptr) here_.hidden_ = nullptr;
      here_.acts_for_ = acted_for_;
      here_.thread_errno() = errno_;
    }

   private:
    scheduler& here_;
    fiber_record* hidden_;
    core_base* acted_for_;
    int errno_;
  };

  /// Runs `work`, which is a call that `caller` waits for, or has no caller if that is null.
  void serve(fiber_record* caller, const auto& work) noexcept {
    served_ = caller;
    work();
    served_ = nullptr;
  }

  /// The fiber whose code or whose call is running, if there is one.
  [[nodiscard]] fiber_record* acting_fiber() const noexcept {
    return served_ != nullptr ? served_ : running_ != nullptr ? running() : hidden();
  }

  [[nodiscard]] group_index acting_group() const noexcept {
    const fiber_record* const fiber = acting_fiber();
    return fiber != nullptr ? fiber->group : default_index;
  }

  /// Runs `work`, and charges its time to `group`.
  void charge(group_index group, const auto& work) noexcept {
    const group_index outer = meter().charged();
    if (group != outer) charge_from_now_to(group);
    work();
    if (group != outer) charge_from_now_to(outer);
  }

  void charge_from_now_to(group_index group) noexcept;

  /// Outside shard context, it is this core.
  [[nodiscard]] scheduler* acts_for() const noexcept { return static_cast<scheduler*>(acts_for_); }

  /// The core that `this_core()` names, and on which new fibers start.
  [[nodiscard]] scheduler& apparent_core() noexcept {
    return acts_for_ != nullptr ? *acts_for() : *this;
  }

  /// Tells the handler of a fault which fiber on this thread has `address` in its stack's guard.
  [[nodiscard]] const fiber_record* fiber_guarded_by(const void* address) const noexcept;

  /// Gives another core's scheduler, to any thread. Throws `std::out_of_range` if there is no such
  /// core.
  [[nodiscard]] scheduler& checked_peer(unsigned core) const;

  /// Another thread may call these two, but may only compare the answers.
  [[nodiscard]] fiber_record* hidden() const noexcept { return hidden_; }
  [[nodiscard]] fiber_record* parking_late() const noexcept { return parking_late_; }

  [[nodiscard]] run_queue& ready() noexcept { return ready_; }

 private:
  friend class core_base;
  friend void make_ready(fiber_record& fiber) noexcept;
  friend void hand_over(const ticket& waiter) noexcept;
  friend void park(const ticket& own) noexcept;

  enum class departure : std::uint8_t { none, park, yield, defer, exit };

  static context_switcher& fiber_main(context_switcher& switcher) noexcept;

  void enqueue(fiber_record& fiber) noexcept;
  void suspend(departure how) noexcept;
  void switch_away(departure how) noexcept;
  [[nodiscard]] bool foreground_has_work() noexcept;
  [[nodiscard]] bool may_run_another() noexcept;
  [[nodiscard]] bool has_time_for_another() noexcept;
  void park_late_fiber() noexcept;
  void start_stack(fiber_record& fiber) noexcept;
  void retire_stack() noexcept;
  fiber_record* take_next() noexcept;
  fiber_record* pop_next() noexcept;
  fiber_record* change_lease_for(fiber_record& fiber) noexcept;
  context& enter(fiber_record* fiber) noexcept;
  void finish_switch() noexcept;
  void requeue(fiber_record& fiber) noexcept;

  run_queue ready_;
  relaxed<fiber_record*> hidden_;  // the one whose stack shard context is borrowing
  fiber_record* served_ = nullptr;
  bool shares_work_ = false;
  bool slice_is_spare_ = false;
  bool io_started_ = false;   // by the running fiber
  bool io_unpolled_ = false;  // by any fiber of this slice
  clock_pacer switch_pacer_;
  clock_pacer overrun_pacer_;
  time_point slice_end_;

  departure departure_ = departure::none;  // what `finish_switch` has to do
  fiber_record* departed_ = nullptr;
  std::uint64_t departed_generation_ = 0;
  relaxed<fiber_record*> parking_late_;
  std::uint64_t late_generation_ = 0;
  stack* finished_stack_ = nullptr;
  fiber_record* deferred_ = nullptr;

  context loop_;
};

}  // namespace weft::detail
