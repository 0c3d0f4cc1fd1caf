#include "reactor/src/loop/call_exchange.hpp"

#include "reactor/src/loop/event_loop.hpp"

namespace weft::detail {

void call_exchange::send(event_loop& target, call_message& message) noexcept {
  message.earlier = calls_sent_.record(&target, &message);
  target.post(message);
}

void call_exchange::collect_replies(fiber_queue& woken) noexcept {
  auto replies = own_.mail().replies.take_all();
  while (const call_message* each = replies.pop_front()) each->caller.wake_into(woken);
}

bool call_exchange::has_calls() const noexcept {
  return !own_.mail().calls.empty();
}

std::size_t call_exchange::answer() noexcept {
  auto calls = own_.mail().calls.take_all();
  if (calls.empty()) return 0;
  own_.fibers().meter().turn_to(activity::calls);
  std::size_t count = 0;
  for (; call_message* call = calls.pop_front(); ++count) run(*call);
  return count;
}

void call_exchange::run(call_message& call) noexcept {
  scheduler& here = own_.fibers();
  const bool has_caller = call.caller.fiber != nullptr;  // If not, the work frees the message.
  call.work();
  if (const float_mode mode = float_mode::current(); mode != here.loop_float_mode()) [[unlikely]] {
    if (has_caller) call.mode = mode;
    here.loop_float_mode().apply();
  }
  here.counters().add(has_caller ? counter::calls_answered : counter::posts_run);
  if (has_caller) reply(call);
}

void call_exchange::reply(call_message& answered) noexcept {
  if (answered.unanswered != nullptr &&
      answered.unanswered->fetch_sub(1, std::memory_order_acq_rel) != 1) {
    return;
  }
  if (event_loop* home = answered.reply_to) {
    answered.earlier = replies_sent_.record(home, &answered);
    home->mail().replies.push(answered);
    home->wake();
  } else {
    answered.caller.wake();
  }
}

}  // namespace weft::detail
