// One core's balancer: its stealable queue, and its search for work when it has none.
#include "reactor/src/loop/balancer.hpp"
#include "steal/src/gang.hpp"
#include "steal/src/install.hpp"
#include "steal/src/rescue.hpp"
#include "steal/src/reservation.hpp"
#include "steal/src/watched_core.hpp"

#include <algorithm>
#include <memory>
#include <utility>

namespace weft::detail {
namespace {

/// How long a thief stays awake for the answer to a poke.
constexpr duration poke_wait = std::chrono::microseconds(50);

/// Fibers that run for less than this cost their own core more when they are stolen than they save
/// it. A thief that has taken at least `telling_loot` of those shuns that core for a moment.
constexpr duration brief_fiber = std::chrono::microseconds(1);
constexpr std::size_t telling_loot = 8;
constexpr duration shunning_time = std::chrono::microseconds(400);

class alignas(cache_line) thief final : public balancer {
 public:
  thief(std::shared_ptr<gang> members, unsigned core) noexcept
      : gang_(std::move(members)),
        loop_(gang_->cores().loop(core)),
        queue_(gang_->queue_of(core)),
        near_(gang_->around(core)),
        watched_(*gang_, core),
        reserving_(loop_, near_),
        core_(core),
        is_whole_cluster_(near_.size() == gang_->cores().size()) {}

  void follow(steal_mode mode, time_point now) noexcept override {
    rescues_ = mode == steal_mode::on;
    stop_shunning();
    near_.answer_summons();
    stop_searching();
    set_reservation(false);
    pass_search_on();
    watched_.becomes_idle(now);
    gang_->lookout().stand_down(core_);
  }

  void push(fiber_record& fiber) noexcept override {
    // The past says how long a fiber will run after a wait, but not how long new work will.
    const bool like_the_past = fiber.started && loop_.fibers().running() == nullptr;
    const std::size_t ready = queue_.push(fiber) + in_slot();
    if (!reserves_ || !like_the_past || ready > most_reserved_) announce_backlog(ready);
  }

  void partition_calls_wait() noexcept override { announce_backlog(backlog); }

  void long_call_begins() noexcept override {
    if (fiber_record* next = loop_.fibers().ready().steal_slot()) queue_.push(*next);
    if (const std::size_t others = gang_->stealable_on(core_)) announce_backlog(others + 1);
  }

  void slot_filled() noexcept override { announce_backlog(queue_.size() + 1); }

  fiber_record* pop() noexcept override { return queue_.pop(); }

  [[nodiscard]] std::size_t size() const noexcept override { return queue_.size(); }

  void collect() noexcept override {
    for (fiber_record* fiber : gang_->homeless().take_share(gang_->cores().size(), batch_)) {
      loop_.fibers().ready().push_back(*fiber);
    }
  }

  [[nodiscard]] bool has_homeless() const noexcept override { return !gang_->homeless().empty(); }

  void working(time_point now) noexcept override {
    stop_shunning();  // This core may be busy for long, and could not look again in time.
    if (stop_searching()) pass_search_on();
    if (now >= next_glance_) glance_at_neighbours(now);
    if (!rescues_) return;
    watched_.turn_begins(now);
    // An alert may have begun while this core was idle.
    if (reserves_ && gang_->lookout().is_alert(now)) end_reservation();
  }

  /// Without rescue there is no reservation, since nobody would end it if this core got stuck.
  void worked_since(time_point start) noexcept override {
    if (!rescues_) return;
    const time_point now = loop_.now();
    watched_.turn_ends(start, now);
    most_reserved_ = reserving_.most_reserved(gang_->gauge_of(core_).usual_run(), now);
    // A reservation must not begin over new work that has been announced.
    if (most_reserved_ >= backlog && queue_.size() <= (reserves_ ? most_reserved_ : 0) &&
        !gang_->lookout().is_alert(now)) {
      set_reservation(true);
    } else {
      end_reservation();
    }
  }

  bool find_work(time_point now) noexcept override {
    watched_.becomes_idle(now);
    reserving_.becomes_idle();
    start_searching();
    judge_loot(now);
    const unsigned start = loop_.fibers().random().below(gang_->cores().size() * near_.size());
    for (unsigned step = 0; step < near_.size(); ++step) {
      const unsigned victim = near_.member(start + step);
      if (victim != core_ && (steal_from(victim, now) || rescue_from(victim, now))) return true;
    }
    if (!is_whole_cluster_ && help_further_away(start / near_.size(), now)) {
      return true;
    }
    return now < poke_answer_due_;
  }

  time_point going_to_sleep(time_point now) noexcept override {
    stop_searching();
    near_.falling_asleep();
    if (!near_.anyone_searching() && gang_->backlog_near(core_)) return now;
    return std::min(shun_until_, rescues_ ? gang_->lookout().next_look(core_, now) : never);
  }

  void woke_up() noexcept override {
    if (near_.woke_up()) start_searching();
  }

  void inject(fiber_record& fiber) noexcept override {
    fiber.since = loop_.now();
    gang_->homeless().push(fiber);
    gang_->wake_one_near(core_);
  }

 private:
  [[nodiscard]] std::size_t in_slot() const noexcept {
    return loop_.fibers().ready().slot_taken() ? 1 : 0;
  }

  void announce_backlog(std::size_t ready) noexcept {
    if (ready < backlog) return;
    // A longer queue has been announced already, unless it was reserved.
    if (!set_reservation(false) && ready == backlog) queue_.fence();
    if (near_.anyone_searching() || (is_whole_cluster_ && !near_.anyone_idle())) return;
    gang_->call_help_for(core_);
  }

  /// True if that is a change.
  bool set_reservation(bool on) noexcept {
    if (std::exchange(reserves_, on) == on) return false;
    gang_->reserve(core_, on);
    return true;
  }

  void end_reservation() noexcept {
    if (set_reservation(false)) announce_backlog(queue_.size() + in_slot());
  }

  /// The calls that a stuck core holds up may be this core's own, so it helps even while it is
  /// busy.
  void glance_at_neighbours(time_point now) noexcept {
    const duration patience = gang_->cores().settings().rescue_after;
    next_glance_ = now + patience;
    for (unsigned index = 0; index < near_.size(); ++index) {
      event_loop& other = gang_->cores().loop(near_.member(index));
      if (&other != &loop_ && holds_up_calls(loop_, other) &&
          other.busy_since() <= now - patience) {
        rescue_calls(loop_, other);
      }
    }
  }

  void start_searching() noexcept {
    if (!searching_) searching_ = near_.start_searching();
  }

  /// True if this core was the last searcher of its neighbourhood.
  bool stop_searching() noexcept {
    return std::exchange(searching_, false) && near_.stop_searching();
  }

  bool help_further_away(unsigned start, time_point now) noexcept {
    if (gang_->lookout().is_watcher(core_) && watch_further_away(start, now)) return true;
    help_board& board = gang_->board();
    return board.any_of(start, [&](unsigned victim) {
      if (!near_.has(victim) && (steal_from(victim, now) || rescue_from(victim, now))) return true;
      if (is_stuck(victim, now) || gang_->stealable_on(victim) > 0) return false;
      board.remove(victim);
      if (gang_->has_backlog(victim)) board.add(victim);
      return false;
    });
  }

  /// A stuck core's neighbours may all be asleep, so the watcher helps it. If they are all busy, or
  /// it stays stuck, it goes on the board, so that every idle core helps.
  bool watch_further_away(unsigned start, time_point now) noexcept {
    const unsigned cores = gang_->cores().size();
    const time_point long_ago = now - 3 * gang_->cores().settings().rescue_after;
    bool found = false;
    for (unsigned step = 0; step < cores; ++step) {
      const unsigned victim = (start + step) % cores;
      if (!is_stuck(victim, now)) continue;
      if (is_stuck(victim, long_ago) || !gang_->around(victim).anyone_idle())
        gang_->board().add(victim);
      if (near_.has(victim)) continue;
      found = found || steal_from(victim, now) || rescue_from(victim, now);
    }
    return found;
  }

  /// A partition call comes first, since other calls may be waiting behind it.
  bool steal_from(unsigned victim, time_point now) noexcept {
    if (!searching_) return false;
    if (!loop_.partitions().steal_from(gang_->cores().loop(victim)) && !steal_fibers(victim, now))
      return false;
    if (stop_searching()) {
      if (gang_->stealable_on(victim) > 0) gang_->call_help_for(victim);
      pass_search_on();
    }
    return true;
  }

  bool steal_fibers(unsigned victim, time_point now) noexcept {
    if (gang_->is_shunned(victim) || (gang_->is_reserved(victim) && !is_stuck(victim, now)))
      return false;
    const auto loot = gang_->queue_of(victim).take_half(batch_);
    if (loot.empty()) return false;
    if (loot.size() >= backlog) set_reservation(false);
    // The first goes in the slot, or thieves could pass it round for ever without running it.
    loop_.fibers().ready().push_next(*loot.front());
    for (fiber_record* fiber : loot.subspan(1)) queue_.push(*fiber);
    loop_.fibers().counters().add(counter::steals, loot.size());
    stop_shunning();
    last_victim_ = victim;
    if (loot.size() >= telling_loot) brief_if_done_by_ = now + std::ssize(loot) * brief_fiber;
    return true;
  }

  void judge_loot(time_point now) noexcept {
    if (now < std::exchange(brief_if_done_by_, {})) {
      shun_until_ = now + shunning_time;
      gang_->shun(last_victim_, true);
    } else if (now >= shun_until_) {
      stop_shunning();
    }
  }

  void stop_shunning() noexcept {
    if (std::exchange(shun_until_, never) == never) return;
    gang_->shun(last_victim_, false);
    if (gang_->has_backlog(last_victim_)) gang_->call_help_for(last_victim_);
  }

  /// The last searcher calls this when it stops, since other backlogs may have counted on it.
  void pass_search_on() noexcept {
    if (const auto needy = gang_->backlog_near(core_)) gang_->call_help_for(*needy);
  }

  [[nodiscard]] bool is_stuck(unsigned victim, time_point now) const noexcept {
    return rescues_ && gang_->lookout().is_stuck(victim, now);
  }

  bool rescue_from(unsigned victim, time_point now) noexcept {
    if (!is_stuck(victim, now)) return false;
    const rescue_outcome outcome = rescue(loop_, gang_->cores().loop(victim), now);
    if (outcome.poked) poke_answer_due_ = now + poke_wait;
    return outcome.took_work;
  }

  std::shared_ptr<gang> gang_;
  event_loop& loop_;
  mobile_queue& queue_;
  neighbourhood& near_;
  watched_core watched_;
  reservation_policy reserving_;
  time_point poke_answer_due_;
  time_point next_glance_;
  time_point brief_if_done_by_;  // for the latest loot
  time_point shun_until_ = never;
  std::size_t most_reserved_ = 0;
  unsigned last_victim_ = 0;
  unsigned core_;
  bool is_whole_cluster_;  // whether all other cores are its neighbours
  bool reserves_ = false;
  bool rescues_ = false;
  bool searching_ = false;
  mobile_queue::batch batch_{};
};

}  // namespace

void install_stealing(cluster& cores, alarm_clock& alarm) {
  const auto members = std::make_shared<gang>(cores, alarm);
  for (unsigned core = 0; core < cores.size(); ++core) {
    cores.loop(core).balance_with(std::make_unique<thief>(members, core));
  }
}

}  // namespace weft::detail
