#include "steal/src/watch.hpp"

#include <algorithm>

namespace weft::detail {
namespace {

/// The watch goes on for this long after a core runs out of work, so that a core which gets
/// requests at a steady rate does not have to wake a watcher for each of them.
constexpr duration watch_after_work = std::chrono::milliseconds(2);

/// A core that has long been stuck is checked again after the time it has been stuck, divided by
/// this. One more short wait then matters little.
constexpr int stall_fraction = 64;

/// A long turn earns an alert of this many times its length, up to a limit. So the watcher's CPU
/// time stays in proportion to the waiting that it could save.
constexpr int alert_factor = 100;
constexpr duration longest_alert = std::chrono::seconds(2);

}  // namespace

void watch::note_long_turn(duration length, time_point now) noexcept {
  const duration earned = alert_factor * std::min(length, longest_alert / alert_factor);
  // Every core reads the end of the alert in each turn, so it is not written for a small gain.
  if (alert_ends() < now + earned / 2) alert_until(now + earned);
}

void watch::alert_until(time_point end) noexcept {
  time_point present = alert_ends();
  while (present < end && !alert_until_.compare_exchange_weak(present, end)) {
  }
}

time_point watch::oldest_turn_began() const noexcept {
  time_point oldest = never;
  for (const pulse& each : pulses_) oldest = std::min(oldest, each.busy_since.load());
  return oldest;
}

bool watch::needs_watcher(unsigned core, time_point now) const noexcept {
  return is_alert(now) && std::ranges::any_of(pulses_, [&](const pulse& other) {
           return &other != &pulses_[core] &&
                  (other.busy_since.load() != never ||
                   other.idle_since.load(std::memory_order_relaxed) > now - watch_after_work);
         });
}

time_point watch::next_look(unsigned core, time_point now) noexcept {
  if (watcher_.load() == core && !needs_watcher(core, now)) watcher_.store(nobody);
  unsigned watcher = watcher_.load();
  if (watcher == nobody && needs_watcher(core, now) &&
      watcher_.compare_exchange_strong(watcher, core)) {
    watcher = core;
  }
  if (watcher != core) return never;

  time_point look = now + 2 * stuck_after_;
  for (const pulse& other : pulses_) {
    const time_point since = other.busy_since.load(std::memory_order_relaxed);
    if (since == never) continue;
    look = std::min(look, std::max(since + stuck_after_, now + (now - since) / stall_fraction));
  }
  return std::max(look, now + stuck_after_ / 2);
}

}  // namespace weft::detail
