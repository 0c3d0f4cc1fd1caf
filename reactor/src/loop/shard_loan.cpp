#include "reactor/src/loop/shard_loan.hpp"

#include "reactor/src/loop/cluster.hpp"

namespace weft::detail {
namespace {

/// Whether `owner` has been stuck for longer than it had waited for its lease before. An owner that
/// runs one long fiber after another is thus overtaken at first, and in the end gets its turn.
bool may_be_overtaken(event_loop& owner) noexcept {
  const time_point turn = owner.busy_since();
  if (turn == never) return false;
  // The clock is the caller's, since a simulation counts each core's readings.
  return scheduler::current()->host().now() - turn >=
         owner.owner().settings().rescue_after + owner.fibers().shard().wait_until(turn);
}

}  // namespace

shard_loan::shard_loan(event_loop& own, event_loop& owner) noexcept
    : own_(own), owner_(owner), granted_(owner.fibers().shard().lease().borrow([&] {
        return &own == &owner || may_be_overtaken(owner);
      })) {}

shard_loan::~shard_loan() {
  if (!granted_) return;
  shard_state& shard = owner_.fibers().shard();
  if (shard.lease().give_back(shard.has_earlier_timer() || owner_.calls().holds_calls())) {
    owner_.wake();
  }
}

void shard_loan::answer_waiting_calls() const noexcept {
  if (!owner_.calls().has_calls()) return;
  scheduler& here = own_.fibers();
  const activity interrupted = here.meter().doing();
  here.meter().advance(own_.now());
  here.run_on_thread_stack([&] {
    const scheduler::fiberless shard_context(here, &owner_.fibers());
    const std::size_t count = own_.calls().answer(owner_);
    if (&own_ == &owner_) return;
    here.counters().add(counter::calls_borrowed, count);
    here.counters().add(counter::rescued_calls, count);
  });
  here.meter().advance(own_.now());
  here.meter().turn_to(interrupted);
}

bool shard_loan::would_help(event_loop& owner) noexcept {
  return owner.calls().has_calls() &&
         owner.fibers().shard().lease().can_borrow([&] { return may_be_overtaken(owner); });
}

void shard_loan::help(event_loop& own, event_loop& owner) noexcept {
  if (!owner.calls().has_calls()) return;
  if (const shard_loan loan(own, owner); loan) loan.answer_waiting_calls();
}

}  // namespace weft::detail
