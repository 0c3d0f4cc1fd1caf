#include "reactor/src/loop/call_exchange.hpp"

#include "core/src/group/lock_holder.hpp"
#include "reactor/src/loop/event_loop.hpp"

#include <thread>

namespace weft::detail {

void call_exchange::send(event_loop& target, call_message& message) noexcept {
  has_conversed_ = true;
  if (calls_sent_.send(message, target.mail().calls, target.core())) target.wake();
}

void call_exchange::open(call_header& header, std::size_t parts) noexcept {
  header.is_ordered = true;
  header.tie_breaker = ++headers_opened_ * own_.fibers().settings().core_count + own_.core();
  header.unanswered.store(parts, std::memory_order_relaxed);
}

void call_exchange::stamp(call_header& header) const noexcept {
  order_with_clock();
  header.stamp.store(own_.now(), std::memory_order_relaxed);
}

void call_exchange::begin_turn(fiber_queue& woken) noexcept {
  calls_sent_.begin_turn();
  replies_sent_.begin_turn();
  own_.mail().replies.take_all(
      [&woken](const call_message& each) { each.caller.wake_into(woken); });
}

bool call_exchange::has_calls() const noexcept {
  return !own_.mail().calls.empty() || holds_parts_ ||
         (waiting_.groups() != 0 &&
          (waiting_.groups() != only(background_index) || has_new_lifts()));
}

bool call_exchange::has_new_lifts() const noexcept {
  return lifts_seen_ != own_.fibers().groups().lifts.load(std::memory_order_relaxed);
}

std::size_t call_exchange::answer(event_loop& shard) noexcept {
  own_.fibers().meter().turn_to(activity::calls);
  take_calls(shard);
  call_exchange& theirs = shard.calls();
  if (theirs.waiting_.groups() != 0) {
    if (theirs.has_new_lifts()) lift_lock_holders(shard);
    if (&shard != &own_) answer_by_shares(shard);
  }
  // This comes last, since each look at the mailbox may bring more parts.
  if (!theirs.held_.empty()) {
    run_held_parts(shard);
    theirs.holds_parts_ = !theirs.held_.empty();
  }
  has_conversed_ |= answered_ > 0;
  return std::exchange(answered_, 0);
}

/// What is left after a slice stays for the owner, or for the next loan.
void call_exchange::answer_by_shares(event_loop& shard) noexcept {
  waiting_calls& waiting = shard.calls().waiting_;
  work_meter& meter = own_.fibers().meter();
  const time_point end = meter.clock() + scheduler::slice;
  while (const group_set groups = waiting.groups() & foreground_groups) {
    const group_index group = own_.groups().choose_caller(groups);
    run_for(group, *waiting.pop(group));
    meter.advance(own_.checkpoint());
    if (meter.clock() >= end) return;
    take_calls(shard);
  }
}

void call_exchange::answer_group(group_index group, time_point end) noexcept {
  work_meter& meter = own_.fibers().meter();
  meter.turn_to(activity::calls);
  while (call_message* call = waiting_.pop(group)) {
    run(*call);
    meter.advance(own_.checkpoint());
    if (meter.clock() >= end) break;
  }
  has_conversed_ |= group != background_index;
  answered_ = 0;
}

void call_exchange::take_calls(event_loop& shard) noexcept {
  shard.mail().calls.take_all([&](call_message& each) {
    each.header != nullptr || default_waits_ ? sort_in(shard, each) : run_for(default_index, each);
  });
}

void call_exchange::sort_in(event_loop& shard, call_message& call) noexcept {
  // Later calls must not overtake a message that has no caller.
  if (call.caller.fiber == nullptr) return run_for(default_index, call);
  if (call.header != nullptr && call.header->is_ordered) {
    return shard.calls().held_.hold(static_cast<call_part&>(call));
  }
  group_index group = call.header != nullptr ? call.header->group : default_index;
  if (group == background_index && lock_holder::is_lifted(*call.caller.fiber)) {
    group = default_index;
  }
  shard.calls().waiting_.add(call, group);
}

void call_exchange::lift_lock_holders(event_loop& shard) noexcept {
  shard.calls().lifts_seen_ = own_.fibers().groups().lifts.load(std::memory_order_acquire);
  auto calls = shard.calls().waiting_.take_all(background_index);
  while (call_message* each = calls.pop_front()) sort_in(shard, *each);
}

void call_exchange::run_held_parts(event_loop& shard) noexcept {
  // A stamp follows its part within a microsecond, unless the caller has lost its CPU.
  constexpr int most_attempts = 32;
  for (int attempt = 0; attempt < most_attempts; ++attempt) {
    const std::size_t before = answered_;
    const time_point horizon = own_.checkpoint();
    order_with_clock();
    take_calls(shard);
    shard.calls().held_.release(horizon,
                                [this](call_part& each) { run_for(each.header->group, each); });
    if (answered_ != before) return;
  }
  // That caller may be waiting for this CPU.
  if (own_.fibers().ready().empty() && !own_.fibers().settings().simulated)
    std::this_thread::yield();
}

void call_exchange::run_for(group_index group, call_message& call) noexcept {
  own_.fibers().charge(group, [&] { run(call); });
}

void call_exchange::run(call_message& call) noexcept {
  scheduler& here = own_.fibers();
  const bool has_caller = call.caller.fiber != nullptr;  // If not, the work frees the message.
  if (has_caller && here.acts_for() == &here) here.meter().note_call();
  here.serve(call.caller.fiber, call.work);
  if (const float_mode mode = float_mode::current(); mode != here.loop_float_mode()) [[unlikely]] {
    if (has_caller) call.mode = mode;
    here.loop_float_mode().apply();
  }
  here.counters().add(has_caller ? counter::calls_answered : counter::posts_run);
  ++answered_;
  if (has_caller) reply(call);
}

void call_exchange::reply(call_message& answered) noexcept {
  if (answered.header != nullptr &&
      answered.header->unanswered.fetch_sub(1, std::memory_order_acq_rel) != 1) {
    return;
  }
  if (event_loop* home = answered.reply_to) {
    if (replies_sent_.send(answered, home->mail().replies, home->core())) home->wake();
  } else {
    answered.caller.wake();
  }
}

}  // namespace weft::detail
