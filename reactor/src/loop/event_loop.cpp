#include "reactor/src/loop/event_loop.hpp"

#include "reactor/src/loop/cluster.hpp"
#include "reactor/src/loop/shard_loan.hpp"
#include "reactor/src/observe/diagnostics.hpp"

#include <algorithm>
#include <mutex>

namespace weft::detail {
namespace {

/// After this long without an answer, a poke counts as lost.
constexpr duration poke_patience = std::chrono::milliseconds(1);

constexpr duration gathering_time = std::chrono::microseconds(1);

core_settings settings_for(cluster& owner, unsigned core) {
  const config& settings = owner.settings();
  return {.core = core,
          .core_count = settings.cores,
          .stack_class = stack_class_for(settings.stack_size),
          .lifo_slot = settings.lifo_slot,
          .chaos = settings.chaos,
          .fibers_move = fibers_move(settings),
          .simulated = owner.simulated(),
          .seed = owner.seed(),
          .groups = &owner.groups(),
          .host_name = owner.host_name()};
}

}  // namespace

event_loop::event_loop(cluster& owner, unsigned core, std::unique_ptr<driver> io,
                       detail::diagnostics& observers)
    : owner_(owner),
      diagnostics_(observers),
      io_(std::move(io)),
      fibers_(*this, settings_for(owner, core)),
      idle_(owner.settings().spin) {}

void event_loop::run() noexcept {
  fibers_.enter_thread();
  follow(owner_.steal().mode());
  while (!owner_.finished()) {
    if (const steal_mode mode = owner_.steal().mode(); mode != mode_) [[unlikely]] {
      follow(mode);
    }
    fiber_queue arrived;
    collect(arrived);
    const time_point now = io_->now();
    // A poll is work for the group that it wakes, or else for the one whose I/O it has submitted.
    if (groups_.is_dividing() && !arrived.empty())
      fibers_.meter().charge_to(arrived.front()->group);
    fibers_.meter().advance(now);
    fibers_.meter().charge_to(default_index);
    fibers_.meter().begin_turn();
    if (!mail_.stacks.empty()) {
      take_back_stacks();
      if (fibers_.memory().stacks().has_surplus()) fibers_.memory().trim_later();
    }
    if (!arrived.empty()) fibers_.admit(arrived, std::min(busy_since(), now));
    if (has_work(now) || partitions_.has_calls()) {
      const bool was_spare = work(now);
      if (stealing_ != nullptr) stealing_->worked_since(now, was_spare);
    } else {
      rest(now);
    }
  }
  busy_since_ = never;
  scheduler::make_current(nullptr);
}

void event_loop::follow(steal_mode mode) noexcept {
  const time_point now = io_->now();
  mode_ = mode;
  stealing_ = mode != steal_mode::off ? balancer_.get() : nullptr;
  if (balancer_) balancer_->follow(mode, now);
  fibers_.share_through(stealing_);
  const core_settings& settings = fibers_.settings();
  fibers_.shard().lend(settings.fibers_move && (mode == steal_mode::on || settings.chaos), now);
}

void event_loop::collect(fiber_queue& arrived) noexcept {
  for (auto* source : {&mail_.pinned_fibers, &mail_.movable_fibers}) {
    fiber_queue posted = source->take_all();
    while (fiber_record* fiber = posted.pop_front()) arrived.push_back(*fiber);
  }
  calls_.begin_turn(arrived);
  if (balancer_) balancer_->collect();
  io_->poll(arrived);  // this is also the one batched submit of what the last turn started
}

void event_loop::take_back_stacks() noexcept {
  auto bundles = mail_.stacks.take_all();
  while (stack* first = bundles.pop_front()) fibers_.memory().stacks().take_back(*first);
}

/// Calls to partitions do not count.
bool event_loop::has_work(time_point now) noexcept {
  return fibers_.has_work(now) || helped_ != nullptr ||
         ((calls_.has_calls() || calls_.holds_calls()) && !fibers_.shard().is_away());
}

bool event_loop::has_mail() const noexcept {
  return !mail_.empty_but_for_calls() || (!mail_.calls.empty() && !fibers_.shard().is_away());
}

/// Returns whether the turn went to the background, for want of other work.
bool event_loop::work(time_point now) noexcept {
  busy_since_ = now;
  idle_.found_work(now);
  if (stealing_ != nullptr) stealing_->working(now);
  if (fibers_.settings().chaos) [[unlikely]] {
    poke_at_random(now);
    if (fibers_.shard().lends()) answer_for(of(random_peer()));
  }
  fibers_.meter().turn_to(activity::pinned);
  fibers_.begin_turn(now);
  if (partitions_.has_calls()) {
    fibers_.shard().let_go();
    now = partitions_.run_slice(now);
    if (!has_work(now)) return false;
    partitions_.offer_next();
  }
  if (helped_ != nullptr) help_stuck_core();
  fibers_.tend_shard(now);
  fibers_.meter().queue_depth = fibers_.ready().foreground_size();
  // The answers will wake the cores that have slept for want of them.
  const bool callers_slept =
      fibers_.meter().call_delay() != duration() && calls_.has_calls() && another_core_sleeps();
  answer_calls();
  const bool was_spare = run_slice(now);
  if (fibers_.meter().has_delays()) {
    fibers_.meter().book_delays(callers_slept || another_core_sleeps());
  }
  return was_spare;
}

bool event_loop::run_slice(time_point now) noexcept {
  if (fibers_.ready().may_have_other_groups() || calls_.waiting_groups() != 0 ||
      groups_.is_dividing()) [[unlikely]] {
    return groups_.run_slice();
  }
  fibers_.run_slice(now + scheduler::slice);
  return false;
}

void event_loop::help_stuck_core() noexcept {
  event_loop& stuck = *std::exchange(helped_, nullptr);
  if (!fibers_.shard().lends() || !stuck.calls_.has_calls()) return;
  fibers_.shard().let_go();
  shard_loan::help(*this, stuck);
}

/// Samples up to eight cores, so it can miss a sleeper.
bool event_loop::another_core_sleeps() noexcept {
  constexpr unsigned most_asked = 8;
  const unsigned cores = owner_.size();
  const unsigned first = cores > most_asked ? fibers_.random().below(cores) : 0;
  for (unsigned step = 0; step < std::min(cores, most_asked); ++step) {
    if (owner_.loop((first + step) % cores).mail_.asleep.is_set()) return true;
  }
  return false;
}

void event_loop::answer_calls() noexcept {
  if (!calls_.has_calls() || !fibers_.shard().take(fibers_.meter().clock())) return;
  const std::size_t count = calls_.answer(*this);
  if (count > 0 && !fibers_.ready().empty()) {
    fibers_.meter().advance(io_->now());
  } else if (count > 1 && !groups_.is_dividing()) {
    let_calls_gather();
  }
}

/// Pauses for `gathering_time`, so that a stream of calls comes in larger batches. Each look at the
/// mailbox takes a cache line from the core that is sending.
void event_loop::let_calls_gather() noexcept {
  if (!idle_.spinning_pays() || owner_.simulated()) return;
  fibers_.meter().advance(io_->now());
  fibers_.meter().turn_to(activity::idle);
  for (const time_point until = fibers_.meter().clock() + gathering_time; io_->now() < until;) {
  }
}

void event_loop::poke_at_random(time_point now) noexcept {
  constexpr unsigned turns_per_poke = 4;
  if (owner_.settings().backend != backend::uring || fibers_.random().below(turns_per_poke) != 0)
    return;
  event_loop& victim = owner_.loop(fibers_.random().below(owner_.size()));
  if (!victim.io().has_movable_waiters()) return;
  // Another core may be about to make any system call. This one is between fibers.
  if (&victim != this) {
    victim.io().poke_later();
  } else if (poke(now) == poke_outcome::not_sent) {
    return;
  }
  fibers_.counters().add(counter::pokes);
}

void event_loop::rest(time_point now) noexcept {
  if (idle_.found_none(now)) {
    busy_since_ = never;
    fibers_.shard().let_go();
    fibers_.meter().turn_to(activity::idle);
    fibers_.meter().queue_depth = 0;
  }
  if (stealing_ != nullptr && stealing_->find_work(now)) return;
  if (idle_.should_sleep(now)) {
    sleep(now);
    return;
  }
  // A whole turn takes longer than a message does, so most of the looks are at the mailbox alone.
  constexpr int looks_per_turn = 200;
  for (int looks = 0; looks < looks_per_turn && !owner_.simulated() && !has_mail(); ++looks) {
  }
  mail_.calls.prefetch();
  mail_.replies.prefetch();
}

/// This is the second look of sleep_flag.hpp's protocol.
bool event_loop::may_sleep() noexcept {
  return !has_mail() && !(balancer_ && balancer_->has_homeless()) &&
         owner_.steal().mode() == mode_ && !owner_.try_finish();
}

void event_loop::sleep(time_point now) noexcept {
  fiber_queue woken;
  {
    const std::lock_guard hold(io_->completion_lock);
    mail_.asleep.announce();
    time_point until = fibers_.next_due();
    if (stealing_ != nullptr) until = std::min(until, stealing_->going_to_sleep(now));
    if (until > now && may_sleep()) {
      fibers_.counters().add(counter::sleeps);
      io_->sleep(until, woken);
    }
    mail_.asleep.withdraw();
  }
  diagnostics_.stalls().core_woke();
  if (stealing_ != nullptr) stealing_->woke_up();
  if (woken.empty()) return;
  fibers_.meter().advance(io_->now());
  make_ready(woken);
}

void event_loop::post(call_message& message) noexcept {
  mail_.calls.push(message);
  wake();
}

bool event_loop::wake() noexcept {
  if (!mail_.asleep.claim_wake()) return false;
  io_->wake();
  return true;
}

void event_loop::post(fiber_record& fiber) noexcept {
  (fiber.movable ? mail_.movable_fibers : mail_.pinned_fibers).push(fiber);
  wake();
}

void event_loop::deliver(fiber_record& fiber) noexcept {
  const scheduler* sender = scheduler::current();
  if (sender != nullptr && &of(*sender).owner_ == &owner_) {
    post(fiber);
    return;
  }
  const cluster::keep_alive delivering(owner_);
  if (fiber.movable && balancer_ && owner_.steal().mode() != steal_mode::off) {
    balancer_->inject(fiber);
  } else {
    post(fiber);
  }
}

void event_loop::deliver(stack& bundle) noexcept {
  mail_.stacks.push(bundle);
  wake();
}

scheduler& event_loop::peer(unsigned core) noexcept {
  return owner_.loop(core).fibers_;
}

scheduler& event_loop::random_peer() noexcept {
  const unsigned cores = owner_.size();
  return peer((fibers_.settings().core + 1 + fibers_.random().below(cores - 1)) % cores);
}

poke_outcome event_loop::poke(time_point now) noexcept {
  const time_point turn = busy_since();
  time_point last = poked_at_.load(std::memory_order_relaxed);
  if (turn == never || now - last < poke_patience ||
      !poked_at_.compare_exchange_strong(last, now, std::memory_order_relaxed)) {
    return poke_outcome::not_sent;
  }
  const poke_outcome outcome = io_->poke([&] { return busy_since() == turn; });
  // The next look may find that a signal can be sent at once after all.
  if (outcome != poke_outcome::sent) poked_at_.store({}, std::memory_order_relaxed);
  return outcome;
}

void event_loop::answer_poke() noexcept {
  const scheduler* here = scheduler::current();
  if (here == nullptr) return;
  event_loop& self = of(*here);
  self.io_->poked();
  self.poked_at_.store({}, std::memory_order_relaxed);
}

}  // namespace weft::detail
