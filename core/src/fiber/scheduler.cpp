#include <weft/core/detail/scheduler.hpp>

#include <weft/core/detail/panic.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <ctime>
#include <stdexcept>

[[gnu::used]] __thread weft::detail::scheduler* weft_thread_scheduler = nullptr;

namespace weft::detail {
namespace {

using namespace std::chrono_literals;

constexpr duration brief_run = 8us;

constexpr duration trim_period = 1s;
constexpr duration pause_while_giving_back = 200us;

activity activity_of(const fiber_record& fiber) noexcept {
  return fiber.declared_mobile ? activity::mobile : activity::pinned;
}

}  // namespace

scheduler::scheduler(detail::host& host, const scheduler_settings& settings) noexcept
    : context_switcher(fiber_main),
      random(settings.seed * settings.core_count + settings.core),
      host_(host),
      settings_(settings),
      switch_pacer_(settings.simulated),
      overrun_pacer_(settings.simulated),
      mobile_timeouts(settings.fibers_move) {
  trim_timer_.expire = trim;
  trim_timer_.target = this;
}

void scheduler::refuse_on_plain_thread(const char* operation) noexcept {
  panic(fmt::format(
      "{} was used on a thread that is not one of weft's cores: move it into a fiber, such as the "
      "function given to weft::run() or runtime::submit()",
      operation));
}

void scheduler::refuse_mobile(const char* operation, const fiber_record& self) noexcept {
  panic(fmt::format(
      "{} is for pinned fibers, but {} is mobile and may change cores at any suspension: use "
      "sharded::call(), or spawn the fiber with weft::on_core()",
      operation, self.label()));
}

scheduler& scheduler::checked_peer(unsigned core) const {
  if (core >= settings_.core_count) {
    throw std::out_of_range(fmt::format("there is no core or shard {}: they are 0 to {}", core,
                                        settings_.core_count - 1));
  }
  return host_.peer(core);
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
  meter.advance(host_.now());
}

[[gnu::noinline]] void scheduler::make_current(scheduler* next) noexcept {
  weft_thread_scheduler = next;
  asm volatile("" : : : "memory");  // the compiler does not see that `current` reads it
}

void scheduler::admit(fiber_queue& arrived, time_point last_turn) noexcept {
  const time_point now = meter.clock();
  const time_point halfway = last_turn + (now - last_turn) / 2;
  while (fiber_record* fiber = arrived.pop_front()) {
    // What a fiber began in that turn went to the kernel only now, so it has not been kept waiting.
    fiber->since = fiber->since.get() >= last_turn ? now : halfway;
    if (fiber->home == this) {
      ready.push_back(*fiber);
    } else {
      make_ready(*fiber);
    }
  }
}

void scheduler::make_ready(fiber_queue& fibers) noexcept {
  while (fiber_record* fiber = fibers.pop_front()) make_ready(*fiber);
}

bool scheduler::has_passed(time_point deadline) const noexcept {
  constexpr duration coarse_lag = 1s;  // a hundred of the longest ticks that a kernel has
  if (timespec coarse{};
      !settings_.simulated && ::clock_gettime(CLOCK_MONOTONIC_COARSE, &coarse) == 0 &&
      time_point(std::chrono::seconds(coarse.tv_sec + 1) + coarse_lag) < deadline) {
    return false;
  }
  return host_.now() >= deadline;
}

void scheduler::begin_turn(time_point now) noexcept {
  fiber_queue woken;
  mobile_timeouts.fire_due(now, woken);
  make_ready(woken);
  // A local timer's callback may run for long, and a thief can only take a fiber that is queued.
  if (deferred_ != nullptr && deferred_->movable) requeue(*std::exchange(deferred_, nullptr));
  while (timer_node* due = local_timeouts.pop_due(now)) {
    const auto& timer = *static_cast<callback_timer*>(due);
    timer.expire(timer.target);
  }
  if (deferred_ != nullptr) requeue(*std::exchange(deferred_, nullptr));
}

time_point scheduler::next_timer() const noexcept {
  return std::min(local_timeouts.next_due(), mobile_timeouts.next_due());
}

// A switch is one function, with everything that is rare kept out of line.

[[gnu::always_inline]] inline void scheduler::requeue(fiber_record& fiber) noexcept {
  if (fiber.home == this) {
    fiber.since = meter.clock();
    ready.push_back(fiber);
  } else {
    fiber.home->host_.deliver(fiber);
  }
}

[[gnu::noinline]] bool scheduler::has_time_for_another() noexcept {
  const bool started_io = std::exchange(io_started_, false);
  const time_point last_reading = meter.clock();
  return !ready.empty() && !slice_is_over() &&
         !(started_io && meter.clock() - last_reading > brief_run);
}

[[gnu::always_inline]] inline bool scheduler::may_run_another() noexcept {
  return !switch_pacer_.is_due() || has_time_for_another();
}

[[gnu::noinline]] void scheduler::park_lingering() noexcept {
  fiber_record& fiber = *lingering_;
  lingering_ = nullptr;
  if (!fiber.state.park(lingering_generation_)) enqueue(fiber);
}

[[gnu::always_inline]] inline fiber_record* scheduler::take_next() noexcept {
  if (fiber_record* latest = ready.pop_slot()) return latest;
  fiber_record* const fiber = ready.pop_queued();
  if (fiber == nullptr) return nullptr;
  if (const duration delay = meter.clock() - fiber->since.get();
      delay > work_meter::delay_bounds[0]) [[unlikely]] {
    meter.note_delay(delay, fiber->movable);
  }
  return fiber;
}

[[gnu::noinline]] void scheduler::start_stack(fiber_record& fiber) noexcept {
  fiber.started = true;
  const float_mode mode = fiber.memory->first_mode;
  fiber.memory = &stacks.bind(*fiber.memory);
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
  counters.add(counter::switches);
  if (activity_of(*fiber) != meter.doing()) [[unlikely]] {
    meter.advance(host_.now());
    meter.turn_to(activity_of(*fiber));
  }
  if (!fiber->started) start_stack(*fiber);
  running_ = fiber;
  return *fiber->memory;
}

[[gnu::noinline]] void scheduler::retire_stack() noexcept {
  retire(*finished_stack_);
  if (stacks.release(*finished_stack_)) trim_later();
  counters.add(counter::fibers_finished);
}

[[gnu::always_inline]] inline void scheduler::settle() noexcept {
  const departure how = std::exchange(departure_, departure::none);
  if (how == departure::park) {
    if (running_ != nullptr && !(departed_->movable && settings_.fibers_move)) {
      lingering_ = departed_;
      lingering_generation_ = departed_generation_;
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
  if (lingering_ != nullptr) park_lingering();
  fiber_record* const self = running_;
  departed_ = self;
  departure_ = how;
  context& next = enter(how != departure::defer && may_run_another() ? take_next() : nullptr);
  static_cast<scheduler&>(jump(*self->memory, next)).settle();
}

[[gnu::always_inline]] inline void scheduler::suspend(departure how) noexcept {
  if (settings_.chaos && running_->movable) [[unlikely]] {
    running_->home = &host_.random_peer();
  }
  switch_away(how);
}

void scheduler::run_slice(time_point now) noexcept {
  fiber_record* first = take_next();
  if (first == nullptr) return;
  meter.turn_to(activity_of(*first));
  slice_end_ = now + slice;
  switch_pacer_.expire();
  io_unpolled_ = false;
  jump(loop_, enter(first));
  settle();
}

void scheduler::park(std::uint64_t generation) noexcept {
  departed_generation_ = generation;
  suspend(departure::park);
}

void scheduler::yield() noexcept {
  suspend(departure::yield);
}

void scheduler::defer() noexcept {
  counters.add(counter::budget_yields);
  suspend(departure::defer);
}

void scheduler::move_to(scheduler& target) noexcept {
  running_->home = &target;
  switch_away(departure::yield);
}

void scheduler::look_at_budget() noexcept {
  if (budget_left_ == 0) {
    budget_left_ = budget;
    if (running_ != nullptr && !running_->unconstrained) defer();
  } else if (const duration late = overrun(); late > duration()) {
    give_way(late);
  }
}

duration scheduler::overrun() noexcept {
  if (!overrun_pacer_.is_due() || running_ == nullptr || running_->unconstrained) return {};
  const duration late = host_.now() - slice_end_;
  return late >= slice ? late : duration();
}

void scheduler::give_way(duration overrun) noexcept {
  // A request that has waited for this fiber may need several polls, one for each of its steps. The
  // fiber gives way for those too, or each step would wait for another of its long runs.
  constexpr duration longest = 5ms;
  const fiber_record& self = *running_;
  const time_point until = std::min(host_.now() + std::min(overrun / 4, longest), self.deadline);
  const auto others_have_work = [](const scheduler& here) {
    return here.io_unpolled_ || !here.ready.empty();
  };
  do {
    self.home->defer();
  } while (others_have_work(*self.home) && self.obeys->level() != stop_level::cancel &&
           self.home->host_.now() < until);
}

context_switcher& scheduler::fiber_main(context_switcher& switcher) noexcept {
  auto& first = static_cast<scheduler&>(switcher);
  first.settle();
  stack& own = *first.running_->memory;
  own.first_mode.apply();
  first.running_->run_to_end();

  scheduler& last = *current();
  if (last.lingering_ != nullptr) last.park_lingering();
  last.finished_stack_ = &own;
  last.departure_ = departure::exit;
  return last.leave_for_good(own, last.enter(last.may_run_another() ? last.take_next() : nullptr));
}

void scheduler::trim_later() noexcept {
  if (trim_timer_.linked() || settings_.simulated) return;
  local_timeouts.arm(trim_timer_, meter.clock() + trim_period);
}

void scheduler::trim(void* self) noexcept {
  auto& here = *static_cast<scheduler*>(self);
  if (!here.giving_back_) {
    here.blocks.trim();
    here.stacks.condemn_unused();
  }
  here.giving_back_ = here.stacks.give_back_some();
  if (here.giving_back_) {
    here.local_timeouts.arm(
        here.trim_timer_,
        here.host_.now() + (here.ready.empty() ? duration() : pause_while_giving_back));
  } else if (here.stacks.has_surplus() || here.blocks.has_surplus()) {
    here.trim_later();
  }
}

}  // namespace weft::detail
