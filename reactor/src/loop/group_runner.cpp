#include "reactor/src/loop/group_runner.hpp"

#include "reactor/src/loop/event_loop.hpp"

namespace weft::detail {
namespace {

/// A reply to a call, or that caller's next call, usually comes within this time. The background
/// keeps off meanwhile, or each of a run of calls would wait for it to yield.
constexpr duration reply_time = std::chrono::nanoseconds(1500);

}  // namespace

group_runner::group_runner(event_loop& own) noexcept
    : own_(own), policy_(own.fibers().groups(), own.fibers().meter()) {}

bool group_runner::foreground_is_coming(time_point now) noexcept {
  if (own_.calls().has_conversed()) reply_expected_until_ = now + reply_time;
  return now < reply_expected_until_ || own_.partitions().has_calls() || own_.has_mail() ||
         (own_.stealing() != nullptr && own_.stealing()->find_foreground_work(now));
}

bool group_runner::run_slice() noexcept {
  scheduler& here = own_.fibers();
  call_exchange& calls = own_.calls();
  here.ready().lift_lock_holders(here.groups().lifts.load(std::memory_order_acquire));
  here.meter().advance(own_.now());
  const time_point now = here.meter().clock();

  group_set ready = here.ready_groups() | (here.shard().is_away() ? 0 : calls.waiting_groups());
  if (ready == 0 || (ready == only(background_index) && foreground_is_coming(now))) {
    ready |= only(default_index);
  }
  calls.make_default_wait((ready & named_groups) != 0);
  const group_index group = policy_.choose(ready);
  const bool is_spare = ready == only(background_index);
  const time_point end =
      now + (group == background_index ? share_policy::background_slice : scheduler::slice);

  here.meter().charge_to(group);
  if ((calls.waiting_groups() & only(group)) != 0 && here.shard().take(now)) {
    calls.answer_group(group, is_spare ? now : end);
  }
  here.run_slice_of(group, end, is_spare);
  here.meter().advance(own_.now());
  if (group == background_index) static_cast<void>(calls.has_conversed());
  return is_spare;
}

}  // namespace weft::detail
