#include "steal/src/gang.hpp"

namespace weft::detail {

gang::gang(cluster& cores, alarm_clock& alarm)
    : cores_(cores),
      members_(cores.size()),
      board_(cores.size()),
      lookout_(cores.size(), cores.settings().rescue_after),
      rounds_(lookout_, gauges_, alarm) {
  alarm.ring_for([this](time_point now) {
    rounds_.make_round(now, [this](unsigned stuck) {
      // On the board, it is also seen by distant cores that search and never sleep.
      if (neighbourhoods_.size() > 1) board_.add(stuck);
      if (!lookout_.has_watcher()) summon_near(stuck);
    });
  });

  // The neighbourhoods are as nearly equal in size as they can be.
  const unsigned count = (cores.size() + neighbourhood::largest - 1) / neighbourhood::largest;
  const auto first_of = [&](unsigned index) { return (index * cores.size() + count - 1) / count; };
  for (unsigned index = 0; index < count; ++index) {
    neighbourhoods_.emplace_back(cores, first_of(index), first_of(index + 1) - first_of(index));
  }
  for (unsigned core = 0; core < cores.size(); ++core) {
    members_[core].near = &neighbourhoods_[index_around(core)];
    gauges_.emplace_back(cores.loop(core), lookout_.long_turn());
  }
}

bool gang::has_backlog(unsigned core) const noexcept {
  if (!cores_.loop(core).mail().partition_calls.empty()) return true;
  if (is_shunned(core) || is_reserved(core)) return false;
  const std::size_t queued = queued_on(core, foreground());
  return queued > 0 && (queued >= backlog || cores_.loop(core).fibers().ready().slot_taken());
}

std::optional<unsigned> gang::backlog_near(unsigned core) noexcept {
  std::optional<unsigned> found;
  const auto look_at = [&](unsigned other) {
    if (has_backlog(other)) found = other;
    return found.has_value();
  };
  const neighbourhood& own = around(core);
  for (unsigned index = 0; index < own.size(); ++index) {
    if (look_at(own.member(index))) return found;
  }
  board_.any_of(core, look_at);
  return found;
}

void gang::try_neighbourhoods(unsigned core, const auto& done) noexcept {
  const std::size_t own = index_around(core);
  for (std::size_t step = 0; step < neighbourhoods_.size(); ++step) {
    if (done(neighbourhoods_[(own + step) % neighbourhoods_.size()])) return;
  }
}

void gang::call_help_for(unsigned core) noexcept {
  if (is_shunned(core) && cores_.loop(core).mail().partition_calls.empty()) return;
  try_neighbourhoods(core, [&](neighbourhood& each) {
    if (!each.has(core)) board_.add(core);
    return each.anyone_searching() || each.summon();
  });
}

void gang::summon_near(unsigned core) noexcept {
  try_neighbourhoods(core, [](neighbourhood& each) { return each.summon(); });
}

void gang::wake_one_near(unsigned core) noexcept {
  try_neighbourhoods(core, [](neighbourhood& each) { return each.wake_one(); });
}

}  // namespace weft::detail
