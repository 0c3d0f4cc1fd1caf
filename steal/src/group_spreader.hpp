// Spreading each scheduling group's fibers over the cores, for one core.
//
// Each core divides its own time by the groups' shares. That divides the runtime's time likewise
// only if a busy group is present on every core. So a core that has had no fiber of some foreground
// group takes some from a core that has more than one, however busy it is with other groups.
//
// The background's fibers go only to cores that have nothing else.
#pragma once

#include "steal/src/gang.hpp"

#include <array>
#include <optional>

namespace weft::detail {

class group_spreader {
 public:
  group_spreader(gang& members, unsigned core) noexcept
      : gang_(members), loop_(members.cores().loop(core)), near_(members.around(core)) {}

  /// A busy core calls this now and then. It calls `take(victim, group)` for each group that this
  /// core lacks and another has to spare.
  void find_missing_groups(time_point now, const auto& take) noexcept {
    if (gang_.foreground() == only(default_index)) return;
    const group_set ready = loop_.fibers().ready_groups();
    far_core_ = (far_core_ + 1) % gang_.cores().size();
    for_each_group(gang_.foreground(), [&](group_index group) {
      const duration spent = loop_.fibers().meter().spent_on(group);
      // The loop's own steps are charged to the default group, so a little time proves nothing.
      const bool has_run = spent - std::exchange(spent_[group], spent) > (now - looked_at_) / 8;
      if (has_run || (ready & only(group)) != 0 || loop_.fibers().has_deferred(group)) {
        seen_at_[group] = now;
      } else if (const auto victim = victim_for(group, now - seen_at_[group] >= long_absence)) {
        take(*victim, group);
      }
    });
    looked_at_ = now;
  }

  /// Whether an idle core should take background fibers from `victim`. A lone one that its core is
  /// about to run is left there.
  [[nodiscard]] bool has_background_waiting(unsigned victim) const noexcept {
    const std::size_t queued = gang_.queue_of(victim, background_index).size();
    return queued >= backlog ||
           (queued > 0 && gang_.cores().loop(victim).fibers().running() != nullptr);
  }

  /// It is called at the end of a turn. If background fibers are left waiting, it calls an idle
  /// core, but seldom, since that takes the foreground's time.
  void offer_background(time_point now) noexcept {
    if (now < next_offer_ || gang_.queue_of(loop_.core(), background_index).size() == 0) return;
    next_offer_ = now + offer_interval;
    gang_.call_help_for(loop_.core());
  }

 private:
  static constexpr duration offer_interval = std::chrono::milliseconds(1);

  /// A group that has been missing for so long is also taken from a core that reserves its fibers.
  static constexpr duration long_absence = std::chrono::milliseconds(2);

  [[nodiscard]] std::optional<unsigned> victim_for(group_index group, bool insists) const noexcept {
    for (unsigned step = 0; step <= near_.size(); ++step) {
      const unsigned core = step < near_.size() ? near_.member(far_core_ + step) : far_core_;
      if (core != loop_.core() && has_surplus(core, group) && (insists || !gang_.is_reserved(core)))
        return core;
    }
    return std::nullopt;
  }

  [[nodiscard]] bool has_surplus(unsigned core, group_index group) const noexcept {
    const std::size_t queued = gang_.queue_of(core, group).size();
    if (queued != 1) return queued > 1;
    scheduler& other = gang_.cores().loop(core).fibers();
    return other.running() != nullptr && other.ready().active_group() == group;
  }

  gang& gang_;
  event_loop& loop_;
  neighbourhood& near_;
  unsigned far_core_ = loop_.core();  // It goes round all cores, one for each look.
  time_point looked_at_;
  time_point next_offer_;
  std::array<duration, most_groups> spent_{};  // at the last look
  std::array<time_point, most_groups> seen_at_{};
};

}  // namespace weft::detail
