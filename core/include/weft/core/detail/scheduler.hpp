// One core's fibers: which is running, which are ready, and the switches between them.
//
// Fibers switch straight to one another, and to the host's loop when none is ready or the slice is
// over. A fiber cannot queue or park itself while it is still on its stack, since another core
// could resume it there. It leaves that step to the next context, which takes it in `settle`.
//
// A fiber that only this core can run need not park until the next fiber's run is over. Until then
// it `lingers`, and to the rest of the world it is still on its way to parking. If that next fiber
// is the one to wake it, as when two take turns, neither step has to touch its state word.
//
// Members are for the owning core unless they say otherwise. A call that suspends may return on
// another core: the scheduler that it was made on must not be used afterwards.
#pragma once

#include <weft/core/counters.hpp>
#include <weft/core/detail/block_pool.hpp>
#include <weft/core/detail/clock_pacer.hpp>
#include <weft/core/detail/context.hpp>
#include <weft/core/detail/fiber_record.hpp>
#include <weft/core/detail/host.hpp>
#include <weft/core/detail/random.hpp>
#include <weft/core/detail/run_queue.hpp>
#include <weft/core/detail/stack_pool.hpp>
#include <weft/core/detail/timers.hpp>
#include <weft/core/detail/work_meter.hpp>

#include <cstdint>
#include <utility>

/// For `scheduler::current` alone. Initial-exec, so that it is safe in a signal handler.
extern "C"
    [[gnu::tls_model("initial-exec")]] __thread weft::detail::scheduler* weft_thread_scheduler;

namespace weft::detail {

struct scheduler_settings {
  unsigned core = 0;
  unsigned core_count = 1;
  unsigned stack_class = 0;
  bool lifo_slot = true;
  bool chaos = false;
  bool fibers_move = false;  ///< Whether a fiber can leave a wait on another core than it began on.
  /// Then the clock is read at every switch, and caches are not trimmed, since what they hold
  /// depends on the process's past.
  bool simulated = false;
  std::uint64_t seed = 0;
};

class scheduler : private context_switcher {
 public:
  /// Operations that a fiber may complete without suspending before it has to yield.
  static constexpr unsigned budget = 128;
  /// After every this many of them, it also yields if it has overrun the slice.
  static constexpr unsigned operations_per_look = 8;
  static constexpr duration slice = std::chrono::microseconds(50);

  scheduler(detail::host& host, const scheduler_settings& settings) noexcept;

  /// The calling thread's scheduler, or null. The compiler cannot carry the answer across a switch.
#if defined(__x86_64__)
  static scheduler* current() noexcept {
    scheduler* here = nullptr;
    asm volatile("movq weft_thread_scheduler@gottpoff(%%rip), %0\n\tmovq %%fs:(%0), %0"
                 : "=r"(here));
    return here;
  }
#else
  [[gnu::noinline]] static scheduler* current() noexcept {
    asm volatile("");  // a side effect, so that no caller reuses an earlier answer
    return weft_thread_scheduler;
  }
#endif

  /// The same, but on a plain thread it stops with a message that names `operation`.
  static scheduler& required(const char* operation) noexcept {
    scheduler* here = current();
    if (here == nullptr) refuse_on_plain_thread(operation);
    return *here;
  }

  /// The same, and also stops if the running fiber is declared mobile.
  static scheduler& pinned(const char* operation) noexcept {
    scheduler& here = required(operation);
    if (const fiber_record* self = here.running_; self != nullptr && self->declared_mobile) {
      refuse_mobile(operation, *self);
    }
    return here;
  }

  /// Any thread: schedules a fiber that the caller holds, on that fiber's home core.
  static void make_ready(fiber_record& fiber) noexcept {
    if (scheduler* home = fiber.home; home == current()) {
      home->enqueue(fiber);
    } else {
      home->host_.deliver(fiber);
    }
  }
  static void make_ready(fiber_queue& fibers) noexcept;

  /// Any thread: `waiter.wake()`, for the only holder of a ticket whose fiber cannot give up.
  static void hand_over(const ticket& waiter) noexcept {
    scheduler* here = current();
    if (here == nullptr || here->lingering_ != waiter.fiber) {
      waiter.wake();
      return;
    }
    fiber_record& fiber = *waiter.fiber;
    here->lingering_ = nullptr;
    fiber.handed_over = true;
    here->enqueue(fiber);
  }

  // For the host.

  /// Makes this the calling thread's scheduler, with the loop on the caller's stack.
  void enter_thread() noexcept;

  /// Changes the calling thread's scheduler to one that has entered it before, or to none.
  static void make_current(scheduler* next) noexcept;

  /// Schedules fibers that became ready at some time since the turn that began at `last_turn`.
  void admit(fiber_queue& arrived, time_point last_turn) noexcept;

  /// Whether a fiber is ready or deferred, or a timer is due.
  [[nodiscard]] bool has_work(time_point now) const noexcept {
    return !ready.empty() || deferred_ != nullptr || next_timer() <= now;
  }

  /// Fires the timers that are due, and queues the fiber that ran out of budget behind everything
  /// that they and the last poll woke.
  void begin_turn(time_point now) noexcept;
  [[nodiscard]] time_point next_timer() const noexcept;

  /// Runs fibers until none is ready or the slice that began at `now` is over.
  void run_slice(time_point now) noexcept;

  // For the running fiber.

  /// Switches out, and parks unless the wait named by `generation` is claimed or interrupted.
  void park(std::uint64_t generation) noexcept;
  void yield() noexcept;

  /// Yields until after the host's next poll.
  void defer() noexcept;

  /// Resumes on `target`.
  void move_to(scheduler& target) noexcept;

  void spend_budget() noexcept {
    if (--budget_left_ % operations_per_look == 0) [[unlikely]] {
      look_at_budget();
    }
  }

  /// How far the running fiber is past the end of the slice, if by more than another slice and it
  /// may be made to yield. Otherwise zero.
  [[nodiscard]] duration overrun() noexcept;

  /// Yields for long enough that the work which has waited for an overrun can be done.
  void give_way(duration overrun) noexcept;

  /// `now() >= deadline`, but cheaper for one that is far off.
  [[nodiscard]] bool has_passed(time_point deadline) const noexcept;

  [[nodiscard]] bool slice_is_over() noexcept {
    meter.advance(host_.checkpoint());
    return meter.clock() >= slice_end_;
  }

  /// The running fiber has left I/O for the next poll to submit. Its switch will read the clock,
  /// and end the slice unless the fiber was brief: batching saves little beside long fibers, and
  /// the reply of one would wait for the whole of the next.
  void io_awaits_poll() noexcept {
    switch_pacer_.expire();
    io_started_ = io_unpolled_ = true;
  }

  /// While one lives there is no running fiber: this is shard context. The fiber keeps its `errno`,
  /// as it would if the work ran on another core.
  class fiberless {
   public:
    explicit fiberless(scheduler& here) noexcept
        : here_(here), hidden_(here.running_), errno_(here.thread_errno()) {
      if (hidden_ != nullptr) here.hidden_ = hidden_;
      here.running_ = nullptr;
    }
    fiberless(const fiberless&) = delete;
    fiberless& operator=(const fiberless&) = delete;
    ~fiberless() {
      here_.running_ = hidden_;
      if (hidden_ != nullptr) here_.hidden_ = nullptr;
      here_.thread_errno() = errno_;
    }

   private:
    scheduler& here_;
    fiber_record* hidden_;
    int errno_;
  };

  /// Arranges for cached stacks and blocks to be given back once they have gone unused for a while.
  void trim_later() noexcept;

  /// For the handler of a fault: the fiber on this thread whose stack's guard holds `address`.
  [[nodiscard]] const fiber_record* fiber_guarded_by(const void* address) const noexcept;

  /// Any thread. Throws `std::out_of_range` if there is no such core.
  [[nodiscard]] scheduler& checked_peer(unsigned core) const;

  /// Any thread, but others may only compare these three.
  [[nodiscard]] fiber_record* running() const noexcept { return running_; }
  [[nodiscard]] fiber_record* hidden() const noexcept { return hidden_; }
  [[nodiscard]] fiber_record* lingering() const noexcept { return lingering_; }
  [[nodiscard]] detail::host& host() const noexcept { return host_; }
  [[nodiscard]] const scheduler_settings& settings() const noexcept { return settings_; }

  /// What the loop computes in. It is the same on all cores.
  const float_mode loop_float_mode = float_mode::current();

  run_queue ready;
  live_counters counters;
  work_meter meter;
  stack_pool stacks;
  block_pool blocks;
  random_source random;
  cancel_node detached;  ///< The parent of fibers that have no other.

 private:
  enum class departure : std::uint8_t { none, park, yield, defer, exit };

  static context_switcher& fiber_main(context_switcher& switcher) noexcept;
  static void trim(void* self) noexcept;
  [[noreturn, gnu::cold]] static void refuse_on_plain_thread(const char* operation) noexcept;
  [[noreturn, gnu::cold]] static void refuse_mobile(const char* operation,
                                                    const fiber_record& self) noexcept;

  void enqueue(fiber_record& fiber) noexcept {
    fiber.since = meter.clock();
    if (running_ != nullptr && settings_.lifo_slot) {
      ready.push_next(fiber);
    } else {
      ready.push_back(fiber);
    }
  }

  void look_at_budget() noexcept;
  void suspend(departure how) noexcept;
  void switch_away(departure how) noexcept;
  [[nodiscard]] bool may_run_another() noexcept;
  [[nodiscard]] bool has_time_for_another() noexcept;
  void park_lingering() noexcept;
  void start_stack(fiber_record& fiber) noexcept;
  void retire_stack() noexcept;
  fiber_record* take_next() noexcept;
  context& enter(fiber_record* fiber) noexcept;
  void settle() noexcept;
  void requeue(fiber_record& fiber) noexcept;

  detail::host& host_;
  scheduler_settings settings_;
  relaxed<fiber_record*> running_;
  relaxed<fiber_record*> hidden_;  // the one whose stack shard context is borrowing
  unsigned budget_left_ = budget;
  bool io_started_ = false;   // by the running fiber
  bool io_unpolled_ = false;  // by any fiber of this slice
  clock_pacer switch_pacer_;
  clock_pacer overrun_pacer_;
  time_point slice_end_;

  departure departure_ = departure::none;  // what `settle` has to do
  fiber_record* departed_ = nullptr;
  std::uint64_t departed_generation_ = 0;
  relaxed<fiber_record*> lingering_;
  std::uint64_t lingering_generation_ = 0;
  stack* finished_stack_ = nullptr;
  fiber_record* deferred_ = nullptr;

  context loop_;
  callback_timer trim_timer_;
  bool giving_back_ = false;

 public:
  timer_wheel local_timeouts;  ///< Of `callback_timer`s.
  alignas(cache_line) mobile_timers mobile_timeouts;
};

}  // namespace weft::detail
