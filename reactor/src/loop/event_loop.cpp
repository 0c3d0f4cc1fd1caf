#include "reactor/src/loop/event_loop.hpp"

#include "reactor/src/loop/cluster.hpp"

#include <algorithm>
#include <mutex>

namespace weft::detail {
namespace {

/// After this long without an answer, a poke counts as lost.
constexpr duration poke_patience = std::chrono::milliseconds(1);

constexpr duration gathering_time = std::chrono::microseconds(1);

scheduler_settings settings_for(const cluster& owner, unsigned core) {
  const config& settings = owner.settings();
  return {.core = core,
          .core_count = settings.cores,
          .stack_class = stack_class_for(settings.stack_size),
          .lifo_slot = settings.lifo_slot,
          .chaos = settings.chaos,
          .fibers_move = fibers_move(settings),
          .simulated = owner.simulated(),
          .seed = owner.seed()};
}

}  // namespace

event_loop::event_loop(cluster& owner, unsigned core, std::unique_ptr<driver> io)
    : fibers(*this, settings_for(owner, core)), owner_(owner), io_(std::move(io)) {}

void event_loop::balance_with(std::unique_ptr<balancer> stealing) noexcept {
  balancer_ = std::move(stealing);
  fibers.ready.share_through(*balancer_);
}

void event_loop::run() noexcept {
  fibers.enter_thread();
  while (!owner_.finished()) {
    fiber_queue arrived;
    collect(arrived);
    const time_point now = io_->now();
    fibers.meter.advance(now);
    if (!arrived.empty()) fibers.admit(arrived, std::min(busy_since(), now));
    if (fibers.has_work(now) || !mail.calls.empty()) {
      work(now);
    } else {
      rest(now);
    }
  }
  busy_since_ = never;
  scheduler::make_current(nullptr);
}

void event_loop::collect(fiber_queue& arrived) noexcept {
  for (auto* source : {&mail.pinned_fibers, &mail.movable_fibers}) {
    fiber_queue posted = source->take_all();
    while (fiber_record* fiber = posted.pop_front()) arrived.push_back(*fiber);
  }
  auto replies = mail.replies.take_all();
  while (const call_message* each = replies.pop_front()) each->caller.wake_into(arrived);
  if (balancer_) balancer_->collect();
  io_->poll(arrived);  // this is also the one batched submit of what the last turn started
}

void event_loop::work(time_point now) noexcept {
  busy_since_ = now;
  if (idle_since_ != never) {
    // Waking from a sleep takes about as long as a spin, so allow for that at both ends of a call.
    spinning_pays_ = now - std::exchange(idle_since_, never) < 4 * owner_.settings().spin;
  }
  if (balancer_) balancer_->working(now);
  if (fibers.settings().chaos) poke_at_random(now);
  fibers.meter.turn_to(activity::pinned);
  fibers.begin_turn(now);
  fibers.meter.queue_depth = fibers.ready.size();
  answer_calls();
  fibers.run_slice(now);
  if (fibers.meter.has_mobile_delays()) fibers.meter.settle_mobile_delays(another_core_sleeps());
}

/// An estimate, from a few.
bool event_loop::another_core_sleeps() noexcept {
  constexpr unsigned most_asked = 8;
  const unsigned cores = owner_.size();
  const unsigned first = cores > most_asked ? fibers.random.below(cores) : 0;
  for (unsigned step = 0; step < std::min(cores, most_asked); ++step) {
    if (owner_.loop((first + step) % cores).mail.asleep.load(std::memory_order_relaxed))
      return true;
  }
  return false;
}

void event_loop::answer_calls() noexcept {
  auto calls = mail.calls.take_all();
  if (calls.empty()) return;
  fibers.meter.turn_to(activity::calls);
  std::size_t count = 0;
  while (call_message* call = calls.pop_front()) {
    const bool has_caller = call->caller.fiber != nullptr;  // if not, the work frees the message
    call->work();
    if (const float_mode mode = float_mode::current(); mode != fibers.loop_float_mode)
        [[unlikely]] {
      if (has_caller) call->mode = mode;
      fibers.loop_float_mode.apply();
    }
    fibers.counters.add(has_caller ? counter::calls_answered : counter::posts_run);
    if (has_caller) reply(*call);
    ++count;
  }
  if (!fibers.ready.empty()) {
    fibers.meter.advance(io_->now());
  } else if (count > 1) {
    let_calls_gather();
  }
}

void event_loop::reply(call_message& answered) noexcept {
  if (answered.unanswered != nullptr &&
      answered.unanswered->fetch_sub(1, std::memory_order_acq_rel) != 1) {
    return;
  }
  if (event_loop* home = answered.reply_to) {
    answered.earlier = replies_sent_.record(home, &answered);
    home->mail.replies.push(answered);
    home->ring();
  } else {
    answered.caller.wake();
  }
}

/// Each look at the mailbox takes its cache line from a core that is sending a stream of calls.
void event_loop::let_calls_gather() noexcept {
  if (!spinning_pays_ || owner_.simulated()) return;
  fibers.meter.advance(io_->now());
  fibers.meter.turn_to(activity::idle);
  for (const time_point until = fibers.meter.clock() + gathering_time; io_->now() < until;) {
  }
}

void event_loop::poke_at_random(time_point now) noexcept {
  constexpr unsigned turns_per_poke = 4;
  if (owner_.settings().backend != backend::uring || fibers.random.below(turns_per_poke) != 0)
    return;
  event_loop& victim = owner_.loop(fibers.random.below(owner_.size()));
  if (!victim.io().has_movable_waiters()) return;
  // Another core may be about to make any system call. This one is between fibers.
  if (&victim != this) {
    victim.io().poke_later();
  } else if (poke(now) == poke_outcome::not_sent) {
    return;
  }
  fibers.counters.add(counter::pokes);
}

void event_loop::rest(time_point now) noexcept {
  if (idle_since_ == never) {
    idle_since_ = now;
    busy_since_ = never;
    fibers.meter.turn_to(activity::idle);
    fibers.meter.queue_depth = 0;
  }
  if (balancer_ && balancer_->find_work(now)) return;
  if (!spinning_pays_ || now - idle_since_ >= owner_.settings().spin) {
    sleep(now);
    return;
  }
  // A whole turn takes longer than a message does, so most of the looks are at the mailbox alone.
  constexpr int looks_per_turn = 200;
  for (int looks = 0; looks < looks_per_turn && !owner_.simulated() && mail.empty(); ++looks) {
  }
  mail.calls.prefetch();
  mail.replies.prefetch();
}

void event_loop::sleep(time_point now) noexcept {
  fiber_queue woken;
  {
    const std::lock_guard hold(io_->completion_lock);
    mail.asleep.store(true);
    time_point until = fibers.next_timer();
    if (balancer_) until = std::min(until, balancer_->going_to_sleep(now));
    if (until > now && mail.empty() && !owner_.try_finish()) {
      fibers.counters.add(counter::sleeps);
      io_->sleep(until, woken);
    }
    mail.asleep.store(false);
  }
  owner_.stalls.core_woke();
  if (balancer_) balancer_->woke_up();
  if (woken.empty()) return;
  fibers.meter.advance(io_->now());
  scheduler::make_ready(woken);
}

void event_loop::send(call_message& message) noexcept {
  mail.calls.push(message);
  ring();
}

void event_loop::call(event_loop& target, call_message& message) noexcept {
  message.earlier = calls_sent_.record(&target, &message);
  target.send(message);
}

bool event_loop::ring() noexcept {
  if (!mail.asleep.load() || !mail.asleep.exchange(false)) return false;
  io_->ring();
  return true;
}

void event_loop::post(fiber_record& fiber) noexcept {
  (fiber.movable ? mail.movable_fibers : mail.pinned_fibers).push(fiber);
  ring();
}

void event_loop::deliver(fiber_record& fiber) noexcept {
  const scheduler* sender = scheduler::current();
  if (sender != nullptr && &of(*sender).owner_ == &owner_) {
    post(fiber);
    return;
  }
  const cluster::visit visiting(owner_);
  if (fiber.movable && balancer_) {
    balancer_->inject(fiber);
  } else {
    post(fiber);
  }
}

scheduler& event_loop::peer(unsigned core) noexcept {
  return owner_.loop(core).fibers;
}

scheduler& event_loop::random_peer() noexcept {
  const unsigned cores = owner_.size();
  return peer((fibers.settings().core + 1 + fibers.random.below(cores - 1)) % cores);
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
