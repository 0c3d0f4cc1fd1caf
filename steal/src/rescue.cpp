#include "steal/src/rescue.hpp"

#include "reactor/src/loop/shard_loan.hpp"

#include <mutex>

namespace weft::detail {
namespace {

/// Schedules `fibers`: the movable ones on `thief`, and the others on their own cores. Returns true
/// if any was movable.
bool adopt(scheduler& thief, fiber_queue fibers, counter kind) noexcept {
  bool any = false;
  while (fiber_record* fiber = fibers.pop_front()) {
    if (fiber->movable) {
      fiber->home = &thief;
      thief.counters().add(kind);
      any = true;
    }
    make_ready(*fiber);
  }
  return any;
}

fiber_queue ready_fibers(event_loop& victim) noexcept {
  fiber_queue fibers = victim.mail().movable_fibers.take_all();
  if (fiber_record* next = victim.fibers().ready().steal_slot()) fibers.push_front(*next);
  return fibers;
}

fiber_queue due_timers(event_loop& victim, time_point now) noexcept {
  fiber_queue fibers;
  victim.fibers().timeouts().fire_due(now, fibers);
  return fibers;
}

fiber_queue completions(driver& io) noexcept {
  fiber_queue fibers;
  if (!io.may_have_completions()) return fibers;
  if (const std::unique_lock hold(io.completion_lock, std::try_to_lock); hold) io.reap(fibers);
  return fibers;
}

}  // namespace

bool holds_up_calls(event_loop& thief, event_loop& core) noexcept {
  return !core.mail().partition_calls.empty() ||
         (thief.fibers().shard().lends() && core.calls().has_calls());
}

bool rescue_calls(event_loop& thief, event_loop& victim) noexcept {
  const bool borrows = thief.fibers().shard().lends() && shard_loan::would_help(victim);
  if (borrows) thief.answer_for(victim);
  return thief.partitions().steal_from(victim) || borrows;
}

rescue_outcome rescue(event_loop& thief, event_loop& victim, time_point now) noexcept {
  scheduler& here = thief.fibers();
  rescue_outcome outcome;
  outcome.took_work |= adopt(here, ready_fibers(victim), counter::rescued_ready);
  outcome.took_work |= adopt(here, due_timers(victim, now), counter::rescued_timers);
  outcome.took_work |= rescue_calls(thief, victim);

  driver& io = victim.io();
  if (!io.has_movable_waiters()) return outcome;
  outcome.took_work |= adopt(here, completions(io), counter::rescued_completions);
  if (!io.has_movable_waiters() || !io.needs_poke()) return outcome;
  const poke_outcome poke = victim.poke(now);
  if (poke != poke_outcome::not_sent) here.counters().add(counter::pokes);
  outcome.poked = poke == poke_outcome::sent;
  return outcome;
}

}  // namespace weft::detail
