#include "kv/keys/watch_set.hpp"

#include <algorithm>
#include <vector>

namespace weft::kv {

void watch_set::add(std::uint8_t database, std::string_view name) {
  const auto [place, is_new] = watches_.try_emplace({database, std::string(name)});
  if (!is_new) return;
  memory_ += name.size() + key_overhead;
  watch& added = place->second;
  added.subject = key(database, place->first.second);
  shards_.call(shard_of(added), [&](shard& own) { own.add_watch(added, wall_clock()); });
}

void watch_set::clear() noexcept {
  for (const auto& each : watches_) {
    shards_.call(shard_of(each.second), [&](shard& own) { own.remove_watch(each.second); });
  }
  watches_.clear();
  memory_ = 0;
}

bool watch_set::any_changed() const {
  struct check {
    const watch* watched;
    bool changed = false;
  };
  std::vector<check> checks;
  checks.reserve(watches_.size());
  for (const auto& each : watches_) checks.push_back({&each.second});
  shards_.call_batch(
      checks, [this](const check& each) { return shard_of(*each.watched); },
      [now = wall_clock()](shard& own, check& each) {
        each.changed = own.has_changed(*each.watched, now);
      });
  return std::ranges::any_of(checks, &check::changed);
}

}  // namespace weft::kv
