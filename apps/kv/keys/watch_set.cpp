#include "kv/keys/watch_set.hpp"

#include <algorithm>

namespace weft::kv {

void watch_set::add(std::uint8_t database, std::string_view name) {
  const auto [place, is_new] = watches_.try_emplace({database, std::string(name)});
  if (!is_new) return;
  watch& added = place->second;
  added.subject = key(database, place->first.second);
  shards_.call(shard_of(added), [&](shard& own) { own.add_watch(added, wall_clock()); });
}

void watch_set::clear() noexcept {
  for (const auto& each : watches_) {
    shards_.call(shard_of(each.second), [&](shard& own) { own.remove_watch(each.second); });
  }
  watches_.clear();
}

bool watch_set::any_changed() const {
  return std::ranges::any_of(watches_, [this](const auto& each) {
    return shards_.call(shard_of(each.second),
                        [&](shard& own) { return own.has_changed(each.second, wall_clock()); });
  });
}

}  // namespace weft::kv
