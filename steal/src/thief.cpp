// One core's balancer: its stealable queue, and its search for work when it has none.
#include "steal/src/install.hpp"

#include "reactor/src/loop/balancer.hpp"
#include "reactor/src/loop/cluster.hpp"
#include "steal/src/idle_cores.hpp"
#include "steal/src/mobile_queue.hpp"
#include "steal/src/rescue.hpp"
#include "steal/src/shared_queue.hpp"
#include "steal/src/watch.hpp"

#include <memory>
#include <vector>

namespace weft::detail {
namespace {

/// One ready fiber is the normal state of a working core. This many are worth waking a thief for.
constexpr std::size_t backlog = 2;

/// How long a thief stays awake for the answer to a poke.
constexpr duration poke_wait = std::chrono::microseconds(50);

/// What the thieves of one cluster share.
struct gang {
  explicit gang(cluster& members)
      : idle(members),
        lookout(members.size(), members.settings().rescue_after),
        cores(members),
        queues(members.size()),
        rescues(members.settings().steal == steal_mode::on) {}

  [[nodiscard]] std::size_t slot_count(unsigned core) const noexcept {
    return cores.loop(core).fibers().ready().slot_taken() ? 1 : 0;
  }

  [[nodiscard]] bool any_backlog() const noexcept {
    for (unsigned core = 0; core < cores.size(); ++core) {
      const std::size_t queued = queues[core].size();
      if (queued > 0 && queued + slot_count(core) >= backlog) return true;
    }
    return false;
  }

  shared_queue homeless;  ///< Fibers that a thread outside the runtime has woken.
  idle_cores idle;
  watch lookout;
  cluster& cores;
  std::vector<mobile_queue> queues;
  bool rescues;
};

class alignas(cache_line) thief final : public balancer {
 public:
  thief(std::shared_ptr<gang> members, unsigned core) noexcept
      : gang_(std::move(members)),
        loop_(gang_->cores.loop(core)),
        queue_(gang_->queues[core]),
        core_(core) {}

  void push(fiber_record& fiber) noexcept override {
    announce_backlog(queue_.push(fiber) + gang_->slot_count(core_));
  }

  void slot_filled() noexcept override { announce_backlog(queue_.size() + 1); }

  fiber_record* pop() noexcept override { return queue_.pop(); }

  [[nodiscard]] std::size_t size() const noexcept override { return queue_.size(); }

  void collect() noexcept override {
    for (fiber_record* fiber : gang_->homeless.take_share(gang_->cores.size(), batch_))
      push(*fiber);
  }

  void working(time_point now) noexcept override {
    if (stop_searching() && gang_->idle.anyone_asleep() && gang_->any_backlog()) {
      gang_->idle.summon();
    }
    if (!gang_->rescues) return;
    if (std::exchange(busy_, true)) {
      gang_->lookout.stays_busy(core_, now);
    } else if (gang_->lookout.becomes_busy(core_, now)) {
      gang_->idle.summon();
    }
  }

  bool find_work(time_point now) noexcept override {
    if (std::exchange(busy_, false)) gang_->lookout.becomes_idle(core_, now);
    start_searching();
    const unsigned cores = gang_->cores.size();
    const unsigned first = loop_.fibers().random().below(cores);
    for (unsigned step = 0; step < cores; ++step) {
      const unsigned victim = (first + step) % cores;
      if (victim != core_ && (steal_from(victim) || rescue_from(victim, now))) return true;
    }
    return now < poke_answer_due_;
  }

  time_point going_to_sleep(time_point now) noexcept override {
    stop_searching();
    gang_->idle.falling_asleep();
    if (!gang_->homeless.empty() || (!gang_->idle.anyone_searching() && gang_->any_backlog())) {
      return now;
    }
    return gang_->rescues ? gang_->lookout.next_look(core_, now) : never;
  }

  void woke_up() noexcept override {
    if (gang_->idle.woke_up()) start_searching();
  }

  void inject(fiber_record& fiber) noexcept override {
    fiber.since = loop_.now();
    gang_->homeless.push(fiber);
    gang_->idle.wake_one();
  }

 private:
  void announce_backlog(std::size_t ready) noexcept {
    if (ready < backlog) return;
    if (ready == backlog) queue_.fence();  // a longer queue has been announced already
    if (!gang_->idle.anyone_searching()) gang_->idle.summon();
  }

  void start_searching() noexcept {
    if (!searching_) searching_ = gang_->idle.start_searching();
  }

  /// True if this core was the last searcher.
  bool stop_searching() noexcept {
    return std::exchange(searching_, false) && gang_->idle.stop_searching();
  }

  bool steal_from(unsigned victim) noexcept {
    if (!searching_) return false;
    const auto loot = gang_->queues[victim].take_half(batch_);
    if (loot.empty()) return false;
    // The first goes in the slot, or thieves could pass it round for ever without running it.
    loop_.fibers().ready().push_next(*loot.front());
    for (fiber_record* fiber : loot.subspan(1)) queue_.push(*fiber);
    loop_.fibers().counters().add(counter::steals, loot.size());
    if (stop_searching() && loot.size() + gang_->queues[victim].size() >= backlog) {
      gang_->idle.summon();
    }
    return true;
  }

  bool rescue_from(unsigned victim, time_point now) noexcept {
    if (!gang_->rescues || !gang_->lookout.is_stuck(victim, now)) return false;
    const rescue_outcome outcome = rescue(loop_, gang_->cores.loop(victim), now);
    if (outcome.poked) poke_answer_due_ = now + poke_wait;
    return outcome.took_fibers;
  }

  std::shared_ptr<gang> gang_;
  event_loop& loop_;
  mobile_queue& queue_;
  time_point poke_answer_due_;
  unsigned core_;
  bool searching_ = false;
  bool busy_ = false;
  mobile_queue::batch batch_{};
};

}  // namespace

void install_stealing(cluster& cores) {
  const auto members = std::make_shared<gang>(cores);
  for (unsigned core = 0; core < cores.size(); ++core) {
    cores.loop(core).balance_with(std::make_unique<thief>(members, core));
  }
}

}  // namespace weft::detail
