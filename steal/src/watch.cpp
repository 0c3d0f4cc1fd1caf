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

}  // namespace

bool watch::becomes_busy(unsigned core, time_point now) noexcept {
  pulses_[core].busy_since.store(now);
  if (watcher_.load() == core) watcher_.store(nobody);
  return watcher_.load() == nobody;
}

bool watch::others_active(unsigned core, time_point now) const noexcept {
  return std::ranges::any_of(pulses_, [&](const pulse& other) {
    return &other != &pulses_[core] &&
           (other.busy_since.load() != never ||
            other.idle_since.load(std::memory_order_relaxed) > now - watch_after_work);
  });
}

time_point watch::next_look(unsigned core, time_point now) noexcept {
  if (watcher_.load() == core && !others_active(core, now)) watcher_.store(nobody);
  unsigned watcher = watcher_.load();
  if (watcher == nobody && others_active(core, now) &&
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
