#include "reactor/src/partition/partition_runner.hpp"

#include "reactor/src/loop/event_loop.hpp"
#include "reactor/src/shard/calling.hpp"

#include <array>

namespace weft::detail {
namespace {

/// How long a caller goes on with the brief calls that waited for its own.
constexpr duration callers_share = std::chrono::microseconds(5);

/// After this the caller may destroy the call and the partition.
void count_down(std::atomic<std::size_t>& unanswered, ticket caller) noexcept {
  if (unanswered.fetch_sub(1, std::memory_order_acq_rel) == 1) caller.wake();
}

/// Another core may run the call before `line_up` has returned. The caller is kept waiting until
/// then, since it is all that keeps the partition alive.
void line_up_for_caller(partition_call& call, partition_calls& granted) noexcept {
  std::atomic<std::size_t>& unanswered = *call.unanswered;
  const ticket caller = call.caller;
  unanswered.fetch_add(1, std::memory_order_relaxed);
  call.target->lease.line_up(call, granted);
  count_down(unanswered, caller);
}

}  // namespace

void partition_runner::run_leased(partition& part, access_kind kind,
                                  function_ref<void()> work) noexcept {
  if (part.last_core != own_.core()) {
    part.last_core = own_.core();
    own_.fibers().counters().add(counter::partition_moves);
  }
  run_inside(own_.fibers(), part, kind, work);
}

bool partition_runner::try_at_home(partition& part, access_kind kind,
                                   function_ref<void()> work) noexcept {
  if (!part.lease.try_take(kind)) return false;
  run_leased(part, kind, work);
  partition_calls granted;
  part.lease.release(kind, granted);
  if (!granted.empty()) queue(std::move(granted));
  return true;
}

void partition_runner::run_for_fiber(partition& part, access_kind kind,
                                     function_ref<void()> work) noexcept {
  run_leased(part, kind, work);
  own_.fibers().counters().add(counter::calls_inline);
  partition_calls granted;
  part.lease.release(kind, granted);
  if (!granted.empty()) pass_on_from_fiber(granted);
}

void partition_runner::line_up(partition_call& call) noexcept {
  call.granted = true;  // It comes out of the line with the lease.
  partition_calls granted;
  call.target->lease.line_up(call, granted);
  if (!granted.empty()) pass_on_from_fiber(granted);
}

/// The fiber may go on for long, so it first runs the calls that are not worth a thief's trouble.
void partition_runner::pass_on_from_fiber(partition_calls& granted) noexcept {
  scheduler& here = own_.fibers();
  if (const partition& part = *granted.front()->target;
      part.load.is_brief() && !must_send_home(part)) {
    here.run_on_thread_stack([&] {
      const time_point until = own_.now() + callers_share;
      do {
        run(*granted.pop_front(), granted);
      } while (!granted.empty() && own_.now() < until);
    });
    if (granted.empty()) return;
  }
  pass_on(granted);
  offer_next();
  here.end_slice();
}

void partition_runner::queue(partition_calls calls) noexcept {
  while (partition_call* call = calls.pop_front()) own_.mail().partition_calls.push(*call);
  call_for_help();
  own_.fibers().end_slice();
}

bool partition_runner::must_send_home(const partition& part) const noexcept {
  return !own_.fibers().shares_work() && part.home != own_.core();
}

void partition_runner::send_home(partition_call& call) noexcept {
  event_loop::of(own_.peer(call.target->home)).partitions().post(call);
}

void partition_runner::post(partition_call& call) noexcept {
  own_.mail().partition_calls.push(call);
  own_.wake();
}

/// `granted` is one write, or reads of one partition.
void partition_runner::pass_on(partition_calls& granted) noexcept {
  auto& waiting = own_.mail().partition_calls;
  const bool brief = granted.front()->target->load.is_brief();
  if (next_ == nullptr && waiting.empty()) {
    next_ = granted.pop_front();
  } else {
    waiting.push(*granted.pop_front());
  }
  while (partition_call* read = granted.pop_front()) {
    // Long reads should all start now. Their callers' cores are the likeliest to be idle.
    const bool goes_back =
        !brief && own_.fibers().shares_work() && read->origin->busy_since() == never;
    goes_back ? read->origin->partitions().post(*read) : waiting.push(*read);
  }
  if (!brief && !waiting.empty()) call_for_help();
}

void partition_runner::offer_next() noexcept {
  auto& waiting = own_.mail().partition_calls;
  if (next_ != nullptr) waiting.push(*std::exchange(next_, nullptr));
  if (!waiting.empty()) call_for_help();
}

void partition_runner::call_for_help() noexcept {
  if (balancer* stealing = own_.stealing()) stealing->partition_calls_wait();
}

bool partition_runner::has_calls() const noexcept {
  return next_ != nullptr || !own_.mail().partition_calls.empty();
}

time_point partition_runner::run_slice(time_point now) noexcept {
  work_meter& meter = own_.fibers().meter();
  const activity before = meter.doing();
  meter.turn_to(activity::partitions);
  for (const time_point until = now + scheduler::slice; now < until; now = meter.clock()) {
    partition_call* call = std::exchange(next_, nullptr);
    if (call == nullptr) call = own_.mail().partition_calls.pop();
    if (call == nullptr) break;
    if (must_send_home(*call->target)) {
      send_home(*call);
      continue;
    }
    if (!call->target->load.is_brief()) {
      if (balancer* stealing = own_.stealing()) stealing->long_call_begins();
    }
    partition_calls granted;
    if (std::exchange(call->granted, true) || call->target->lease.try_take(call->kind)) {
      run(*call, granted);
    } else {
      line_up_for_caller(*call, granted);
    }
    if (!granted.empty()) pass_on(granted);
    meter.advance(own_.checkpoint());
  }
  meter.turn_to(before);
  return now;
}

/// It must be called on the thread's own stack, and `call` must hold the lease.
void partition_runner::run(partition_call& call, partition_calls& granted) noexcept {
  scheduler& here = own_.fibers();
  const auto work = [&] {
    call.mode =
        run_in_mode(here, call.mode, [&] { run_leased(*call.target, call.kind, call.work); });
  };
  here.charge(call.group, [&] { here.serve(call.caller.fiber, work); });
  here.counters().add(counter::calls_answered);
  call.target->lease.release(call.kind, granted);
  count_down(*call.unanswered, call.caller);
}

bool partition_runner::steal_from(event_loop& victim) noexcept {
  if (next_ != nullptr || victim.mail().partition_calls.empty()) return false;
  std::array<partition_call*, 64> room{};
  const auto loot = victim.mail().partition_calls.take_share(2, room);
  if (loot.empty()) return false;
  // The first is kept, or thieves could pass it round for ever without running it.
  next_ = loot.front();
  for (partition_call* call : loot.subspan(1)) own_.mail().partition_calls.push(*call);
  own_.fibers().counters().add(counter::partition_steals, loot.size());
  return true;
}

}  // namespace weft::detail
