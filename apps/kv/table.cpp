#include "table.hpp"

#include <algorithm>

namespace weft::kv {

table::table() : shard_count_(core_count()), partitions_(partition_count / shard_count_ + 1) {}

const entry* table::find(unsigned partition, std::string_view key) const {
  const auto& keys = partitions_[partition / shard_count_];
  const auto found = keys.find(key);
  return found != keys.end() ? &found->second : nullptr;
}

void table::put(unsigned partition, std::string_view key, entry content) {
  auto& keys = partitions_[partition / shard_count_];
  auto found = keys.find(key);
  if (found == keys.end()) {
    found = keys.emplace(key, entry()).first;
    ++size_;
    live_bytes_ += change_overhead + key.size();
  }
  live_bytes_ += content.data.view().size() - found->second.data.view().size();
  found->second.data = std::move(content.data);
  found->second.logged_in = content.logged_in;
  set_expiry(*found, content.expires_at);
}

void table::erase(unsigned partition, std::string_view key) {
  auto& keys = partitions_[partition / shard_count_];
  const auto found = keys.find(key);
  if (found == keys.end()) return;
  set_expiry(*found, no_expiry);
  --size_;
  live_bytes_ -= change_overhead + key.size() + found->second.data.view().size();
  keys.erase(found);
}

void table::retime(unsigned partition, std::string_view key, wall_time expires_at) {
  auto& keys = partitions_[partition / shard_count_];
  if (const auto found = keys.find(key); found != keys.end()) set_expiry(*found, expires_at);
}

void table::relog(unsigned partition, std::string_view key, serial_number logged_in) {
  auto& keys = partitions_[partition / shard_count_];
  if (const auto found = keys.find(key); found != keys.end()) found->second.logged_in = logged_in;
}

void table::set_expiry(node& keyed, wall_time expires_at) {
  const wall_time before = std::exchange(keyed.second.expires_at, expires_at);
  if (before == expires_at) return;
  if (before != no_expiry) expiring_.erase({before, &keyed.first});
  if (expires_at == no_expiry) return;
  const auto added = expiring_.emplace(expires_at, &keyed.first).first;
  if (added == expiring_.begin()) arm_sweeper();
}

void table::sweep_until(wall_time time) {
  sweep_limit_ = time;
  arm_sweeper();
}

void table::arm_sweeper() {
  if (expiring_.empty() || expiring_.begin()->first >= sweep_limit_) return;
  const wall_time now = wall_clock();
  const wall_time left = std::max(expiring_.begin()->first, now - 1) - now + 1;
  // Not too long, since the wall clock may be set forward meanwhile.
  constexpr wall_time longest_wait = 60'000;
  sweeper_.arm_after(std::chrono::milliseconds(std::min(left, longest_wait)));
}

void table::sweep() {
  constexpr int most_at_once = 100;
  const wall_time until = std::min(wall_clock(), sweep_limit_);
  for (int swept = 0; swept < most_at_once && !expiring_.empty(); ++swept) {
    const auto [expires_at, key] = *expiring_.begin();
    if (expires_at >= until) break;
    erase(partition_of(*key), *key);
  }
  arm_sweeper();
}

}  // namespace weft::kv
