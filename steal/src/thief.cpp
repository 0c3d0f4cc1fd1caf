// One core's balancer: its stealable queues, and its search for work when it has none.
#include "reactor/src/loop/balancer.hpp"
#include "steal/src/gang.hpp"
#include "steal/src/group_spreader.hpp"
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
        ready_(loop_.fibers().ready()),
        queues_(gang_->queues_of(core)),
        near_(gang_->around(core)),
        watched_(*gang_, core),
        reserving_(loop_, near_, gang_->gauges()),
        spreader_(*gang_, core),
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

  void push(fiber_record& fiber, group_index lane) noexcept override {
    const bool has_started = fiber.started;  // A thief may have the fiber once it is pushed.
    if (lane != default_index || has_other_groups()) [[unlikely]] {
      queue(lane).push(fiber);
      if (lane != background_index) note_push(has_started, queued());
    } else {
      note_push(has_started, queue(default_index).push(fiber));
    }
  }

  void partition_calls_wait() noexcept override { announce_backlog(backlog); }

  void long_call_begins() noexcept override {
    if (fiber_record* next = ready_.steal_slot()) queue(default_index).push(*next);
    if (const std::size_t others = gang_->stealable_on(core_)) announce_backlog(others + 1);
  }

  void slot_filled(group_index lane) noexcept override { announce_backlog(queue(lane).size() + 1); }

  fiber_record* pop(group_index lane) noexcept override {
    // With a constant, the processor need not wait for the lane's number.
    return lane == default_index ? queue(default_index).pop() : queue(lane).pop();
  }

  [[nodiscard]] std::size_t size(group_index lane) const noexcept override {
    return queue(lane).size();
  }

  void collect() noexcept override {
    for (fiber_record* fiber : gang_->homeless().take_share(gang_->cores().size(), batch_)) {
      ready_.push_back(*fiber);
    }
  }

  [[nodiscard]] bool has_homeless() const noexcept override { return !gang_->homeless().empty(); }

  void working(time_point now) noexcept override {
    // This core may be busy for long, and could not look again in time.
    if (!has_spare_time_) stop_shunning();
    if (stop_searching()) pass_search_on();
    if (now >= next_glance_) glance_at_neighbours(now);
    // An alert may have begun while this core was idle.
    if (rescues_ && watched_.turn_begins(now) && reserves_) end_reservation();
  }

  /// Without rescue there is no reservation, since nobody would end it if this core got stuck.
  void worked_since(time_point start, bool was_spare) noexcept override {
    has_spare_time_ = was_spare;
    if (has_other_groups()) spreader_.offer_background(start);
    if (!rescues_) return;
    const time_point now = loop_.now();
    watched_.turn_ends(start, now, was_spare);
    if (was_spare) reserving_.becomes_idle();
    most_reserved_ = reserving_.most_reserved(now);
    // A reservation must not begin over new work that has been announced.
    if (most_reserved_ >= backlog && queued() <= (reserves_ ? most_reserved_ : 0) &&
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
    if (look_around(looker::idle, now)) return true;
    for (unsigned index = 0; index < near_.size(); ++index) {
      if (take_background(near_.member(index))) return true;
    }
    return now < poke_answer_due_;
  }

  /// Such a core does not count as searching, since a background fiber may keep it for long.
  bool find_foreground_work(time_point now) noexcept override {
    return look_around(looker::in_spare_time, now);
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
  enum class looker : std::uint8_t { idle, in_spare_time };

  [[nodiscard]] mobile_queue& queue(group_index lane) const noexcept { return queues_[lane]; }

  [[nodiscard]] bool has_other_groups() const noexcept { return ready_.may_have_other_groups(); }

  [[nodiscard]] std::size_t queued() const noexcept {
    return has_other_groups() ? gang_->queued_on(core_, gang_->foreground())
                              : queue(default_index).size();
  }

  [[nodiscard]] std::size_t in_slot() const noexcept { return ready_.slot_taken() ? 1 : 0; }

  void note_push(bool has_started, std::size_t in_queues) noexcept {
    const std::size_t ready = in_queues + in_slot();
    // The past says how long a fiber will run after a wait, but not how long new work will.
    const bool like_the_past = has_started && loop_.fibers().running() == nullptr;
    if (!reserves_ || !like_the_past || ready > most_reserved_) announce_backlog(ready);
  }

  void announce_backlog(std::size_t ready) noexcept {
    if (ready < backlog) return;
    // A longer queue has been announced already, unless it was reserved.
    if (!set_reservation(false) && ready == backlog) queue(default_index).fence();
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
    if (set_reservation(false)) announce_backlog(queued() + in_slot());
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
    spreader_.find_missing_groups(
        now, [this](unsigned victim, group_index lane) { take_half(victim, lane); });
  }

  void start_searching() noexcept {
    if (!searching_) searching_ = near_.start_searching();
  }

  /// True if this core was the last searcher of its neighbourhood.
  bool stop_searching() noexcept {
    return std::exchange(searching_, false) && near_.stop_searching();
  }

  bool look_around(looker who, time_point now) noexcept {
    judge_loot(now);
    const unsigned start = loop_.fibers().random().below(gang_->cores().size() * near_.size());
    for (unsigned step = 0; step < near_.size(); ++step) {
      const unsigned victim = near_.member(start + step);
      if (victim != core_ && help(victim, who, now)) return true;
    }
    return !is_whole_cluster_ && help_further_away(start / near_.size(), who, now);
  }

  bool help(unsigned victim, looker who, time_point now) noexcept {
    return steal_from(victim, who, now) || rescue_from(victim, now);
  }

  bool help_further_away(unsigned start, looker who, time_point now) noexcept {
    if (is_watching(who, now) && watch_further_away(start, who, now)) return true;
    help_board& board = gang_->board();
    return board.any_of(start, [&](unsigned victim) {
      if (!near_.has(victim) && help(victim, who, now)) return true;
      if (is_stuck(victim, now) || gang_->stealable_on(victim) > 0) return false;
      if (gang_->queue_of(victim, background_index).size() > 0)
        return who == looker::idle && take_background(victim);
      board.remove(victim);
      if (gang_->has_backlog(victim)) board.add(victim);
      return false;
    });
  }

  /// If no core sleeps, there is no watcher. Those with spare time then share its job.
  bool is_watching(looker who, time_point now) noexcept {
    const watch& lookout = gang_->lookout();
    if (who == looker::idle) return lookout.is_watcher(core_);
    if (now < next_far_look_ || !lookout.is_alert(now) || lookout.has_watcher()) return false;
    next_far_look_ = now + neighbourhood::largest * gang_->cores().settings().rescue_after;
    return true;
  }

  /// A stuck core's neighbours may all be asleep, so the watcher helps it. If they are all busy, or
  /// it stays stuck, it goes on the board, so that every idle core helps.
  bool watch_further_away(unsigned start, looker who, time_point now) noexcept {
    const unsigned cores = gang_->cores().size();
    const time_point long_ago = now - 3 * gang_->cores().settings().rescue_after;
    bool found = false;
    for (unsigned step = 0; step < cores; ++step) {
      const unsigned victim = (start + step) % cores;
      if (!is_stuck(victim, now)) continue;
      if (is_stuck(victim, long_ago) || !gang_->around(victim).anyone_idle())
        gang_->board().add(victim);
      if (near_.has(victim)) continue;
      found = found || help(victim, who, now);
    }
    return found;
  }

  /// A partition call comes first, since other calls may be waiting behind it.
  bool steal_from(unsigned victim, looker who, time_point now) noexcept {
    if (!searching_ && who == looker::idle) return false;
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
    std::size_t taken = 0;
    for_each_group(gang_->foreground(),
                   [&](group_index lane) { taken += take_half(victim, lane); });
    if (taken == 0) return false;
    stop_shunning();
    last_victim_ = victim;
    if (taken >= telling_loot)
      brief_if_done_by_ = now + static_cast<duration::rep>(taken) * brief_fiber;
    return true;
  }

  bool take_background(unsigned victim) noexcept {
    return victim != core_ && spreader_.has_background_waiting(victim) &&
           take_half(victim, background_index) > 0;
  }

  /// Returns how many fibers it took.
  std::size_t take_half(unsigned victim, group_index lane) noexcept {
    const auto loot = gang_->queue_of(victim, lane).take_half(batch_);
    if (loot.empty()) return 0;
    if (loot.size() >= backlog) set_reservation(false);
    // The first is kept, or thieves could pass it round for ever without running it.
    ready_.keep(*loot.front());
    for (fiber_record* fiber : loot.subspan(1)) {
      fiber->group == default_index ? static_cast<void>(queue(default_index).push(*fiber))
                                    : ready_.push_back(*fiber);
    }
    loop_.fibers().counters().add(counter::steals, loot.size());
    return loot.size();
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
    event_loop& stuck = gang_->cores().loop(victim);
    const rescue_outcome outcome = rescue(loop_, stuck, now);
    if (outcome.poked) poke_answer_due_ = now + poke_wait;
    // One of its background fibers may hold a lock that the foreground waits for.
    return outcome.took_work ||
           (stuck.fibers().ready().lifts_seen() !=
                stuck.fibers().groups().lifts.load(std::memory_order_relaxed) &&
            take_background(victim));
  }

  std::shared_ptr<gang> gang_;
  event_loop& loop_;
  run_queue& ready_;
  std::span<mobile_queue, most_groups> queues_;
  neighbourhood& near_;
  watched_core watched_;
  reservation_policy reserving_;
  group_spreader spreader_;
  time_point poke_answer_due_;
  time_point next_far_look_;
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
  bool has_spare_time_ = false;  // in the last turn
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
