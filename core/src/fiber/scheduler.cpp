#include "core/src/fiber/scheduler.hpp"

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

[[gnu::used]] __thread weft::detail::core_base* weft_thread_core = nullptr;

namespace weft::detail {
namespace {

using namespace std::chrono_literals;

constexpr duration brief_run = 8us;

activity activity_of(const fiber_record& fiber) noexcept {
  return fiber.declared_mobile ? activity::mobile : activity::pinned;
}

}  // namespace

scheduler::scheduler(detail::host& host, const core_settings& settings) noexcept
    : context_switcher(fiber_main),
      core_parts(*this, host, settings),
      switch_pacer_(settings.simulated),
      overrun_pacer_(settings.simulated) {}

scheduler& scheduler::checked_peer(unsigned core) const {
  if (core >= settings().core_count) {
    throw std::out_of_range(fmt::format("there is no core or shard {}: they are 0 to {}", core,
                                        settings().core_count - 1));
  }
  return host().peer(core);
}

const fiber_record* scheduler::fiber_guarded_by(const void* address) const noexcept {
  // During a switch, the next fiber counts as running while the last is still on its stack.
  const bool switching = departure_ != departure::none && departure_ != departure::exit;
  for (const fiber_record* fiber : {running(), hidden(), switching ? departed_ : nullptr}) {
    if (fiber == nullptr) continue;
    const std::uintptr_t below = reinterpret_cast<std::uintptr_t>(fiber->memory->bottom) -
                                 reinterpret_cast<std::uintptr_t>(address);
    if (below > 0 && below <= stack_guard_size) return fiber;
  }
  return nullptr;
}

void scheduler::enter_thread() noexcept {
  adopt_thread(loop_);
  make_current(this);
  meter().advance(host().now());
}

[[gnu::noinline]] void scheduler::make_current(scheduler* next) noexcept {
  weft_thread_core = next;
  asm volatile("" : : : "memory");  // the compiler does not see that `current` reads it
}

void scheduler::admit(fiber_queue& arrived, time_point last_turn) noexcept {
  const time_point now = meter().clock();
  const time_point halfway = last_turn + (now - last_turn) / 2;
  while (fiber_record* fiber = arrived.pop_front()) {
    // What a fiber began in that turn went to the kernel only now, so it has not been kept waiting.
    fiber->since = fiber->since.get() >= last_turn ? now : halfway;
    if (fiber->home == this) {
      ready_.push_back(*fiber);
    } else {
      make_ready(*fiber);
    }
  }
}

[[gnu::always_inline]] inline void scheduler::enqueue(fiber_record& fiber) noexcept {
  fiber.since = meter().clock();
  if (running_ != nullptr && settings().lifo_slot) {
    ready_.push_next(fiber);
  } else {
    ready_.push_back(fiber);
  }
}

void make_ready(fiber_record& fiber) noexcept {
  if (scheduler* home = fiber.home; home == scheduler::current()) {
    home->enqueue(fiber);
  } else {
    home->host().deliver(fiber);
  }
}

void make_ready(fiber_queue& fibers) noexcept {
  while (fiber_record* fiber = fibers.pop_front()) make_ready(*fiber);
}

void hand_over(const ticket& waiter) noexcept {
  scheduler* here = scheduler::current();
  if (here == nullptr || here->parking_late_ != waiter.fiber) {
    waiter.wake();
    return;
  }
  fiber_record& fiber = *waiter.fiber;
  here->parking_late_ = nullptr;
  fiber.handed_over = true;
  here->enqueue(fiber);
}

void scheduler::begin_turn(time_point now) noexcept {
  fiber_queue woken;
  timeouts().fire_due(now, woken);
  make_ready(woken);
  if (deferred_ != nullptr && deferred_->movable) requeue(*std::exchange(deferred_, nullptr));
  if (memory().next_trim() <= now) memory().trim();
}

void scheduler::tend_shard(time_point now) noexcept {
  shard().tend(now);
  if (deferred_ != nullptr) requeue(*std::exchange(deferred_, nullptr));
}

// A switch is one function, with everything that is rare kept out of line.

[[gnu::always_inline]] inline void scheduler::requeue(fiber_record& fiber) noexcept {
  if (fiber.home == this) {
    fiber.since = meter().clock();
    ready_.push_back(fiber);
  } else {
    fiber.home->host().deliver(fiber);
  }
}

[[gnu::noinline]] bool scheduler::has_time_for_another() noexcept {
  const bool started_io = std::exchange(io_started_, false);
  const time_point last_reading = meter().clock();
  return !ready_.empty() && !slice_is_over() &&
         !(started_io && meter().clock() - last_reading > brief_run);
}

[[gnu::always_inline]] inline bool scheduler::may_run_another() noexcept {
  return !switch_pacer_.is_due() || has_time_for_another();
}

[[gnu::noinline]] void scheduler::park_late_fiber() noexcept {
  fiber_record& fiber = *parking_late_;
  parking_late_ = nullptr;
  if (!fiber.state.park(late_generation_)) enqueue(fiber);
}

[[gnu::always_inline]] inline fiber_record* scheduler::pop_next() noexcept {
  if (fiber_record* latest = ready_.pop_slot()) return latest;
  fiber_record* const fiber = ready_.pop_queued();
  if (fiber == nullptr) return nullptr;
  if (const duration delay = meter().clock() - fiber->since.get();
      delay > work_meter::delay_bounds[0]) [[unlikely]] {
    if (fiber->group != background_index) meter().note_delay(delay, fiber->movable);
  }
  return fiber;
}

/// Returns the fiber to run, which is another or none if `fiber` is pinned and the lease is away.
[[gnu::noinline]] fiber_record* scheduler::change_lease_for(fiber_record& fiber) noexcept {
  if (!fiber.declared_mobile) {
    if (shard().take(meter().clock())) return &fiber;
    fiber.since = meter().clock();  // Its delay so far has been noted.
    return ready_.swap_for_movable(fiber);
  }
  shard().let_go();
  return &fiber;
}

[[gnu::always_inline]] inline fiber_record* scheduler::take_next() noexcept {
  fiber_record* const fiber = pop_next();
  if (fiber == nullptr || shard().suits(*fiber)) [[likely]] {
    return fiber;
  }
  return change_lease_for(*fiber);
}

[[gnu::noinline]] void scheduler::start_stack(fiber_record& fiber) noexcept {
  fiber.started = true;
  const float_mode mode = fiber.memory->first_mode;
  fiber.memory = &memory().stacks().bind(*fiber.memory);
  fiber.memory->first_mode = mode;
  context_switcher::prepare(*fiber.memory);
}

/// Makes `fiber` the running one and returns its context, or the loop's if it is null.
[[gnu::always_inline]] inline context& scheduler::enter(fiber_record* fiber) noexcept {
  if (fiber == nullptr) {
    running_ = nullptr;
    return loop_;
  }
  fiber->home = this;
  budget_left_ = budget;
  counters().add(counter::switches);
  if (activity_of(*fiber) != meter().doing()) [[unlikely]] {
    meter().advance(host().now());
    meter().turn_to(activity_of(*fiber));
  }
  if (!fiber->started) start_stack(*fiber);
  running_ = fiber;
  return *fiber->memory;
}

[[gnu::noinline]] void scheduler::retire_stack() noexcept {
  retire(*finished_stack_);
  if (memory().stacks().release(*finished_stack_)) memory().trim_later();
  counters().add(counter::fibers_finished);
}

[[gnu::always_inline]] inline void scheduler::finish_switch() noexcept {
  const departure how = std::exchange(departure_, departure::none);
  if (how == departure::park) {
    if (running_ != nullptr && !(departed_->movable && shares_work_)) {
      parking_late_ = departed_;
      late_generation_ = departed_generation_;
    } else if (!departed_->state.park(departed_generation_)) {
      requeue(*departed_);
    }
  } else if (how == departure::yield) {
    requeue(*departed_);
  } else if (how == departure::exit) {
    retire_stack();
  } else if (how == departure::defer) {
    deferred_ = departed_;
  }
}

[[gnu::always_inline]] inline void scheduler::switch_away(departure how) noexcept {
  finish_parking();
  fiber_record* const self = running_;
  departed_ = self;
  departure_ = how;
  context& next = enter(how != departure::defer && may_run_another() ? take_next() : nullptr);
  static_cast<scheduler&>(jump(*self->memory, next)).finish_switch();
}

[[gnu::always_inline]] inline void scheduler::suspend(departure how) noexcept {
  if (settings().chaos && running_->movable) [[unlikely]] {
    running_->home = &host().random_peer();
  }
  switch_away(how);
}

void scheduler::run_slice(time_point end) noexcept {
  fiber_record* first = take_next();
  if (first == nullptr) return;
  meter().turn_to(activity_of(*first));
  slice_end_ = end;
  switch_pacer_.expire();
  io_unpolled_ = false;
  jump(loop_, enter(first));
  finish_switch();
}

void park(const ticket& own) noexcept {
  scheduler& here = *own.fiber->home;
  own.fiber->since = here.meter().clock();
  here.departed_generation_ = own.generation;
  here.suspend(scheduler::departure::park);
}

void scheduler::yield() noexcept {
  suspend(departure::yield);
}

void scheduler::defer() noexcept {
  counters().add(counter::budget_yields);
  suspend(departure::defer);
}

void scheduler::move_to(scheduler& target) noexcept {
  running_->home = &target;
  switch_away(departure::yield);
}

context_switcher& scheduler::fiber_main(context_switcher& switcher) noexcept {
  auto& first = static_cast<scheduler&>(switcher);
  first.finish_switch();
  stack& own = *first.running_->memory;
  own.first_mode.apply_to_new_context();
  first.running_->run_to_end();

  scheduler& last = *current();
  last.finish_parking();
  last.finished_stack_ = &own;
  last.departure_ = departure::exit;
  return last.leave_for_good(own, last.enter(last.may_run_another() ? last.take_next() : nullptr));
}

}  // namespace weft::detail
