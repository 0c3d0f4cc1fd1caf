#include "table.hpp"

#include <algorithm>
#include <array>

namespace weft::kv {

table::table() : shard_count_(core_count()), partitions_(partition_count / shard_count_ + 1) {}

const entry* table::find(unsigned partition, std::string_view key) const {
  const node* found = partitions_[partition / shard_count_].find(key);
  return found != nullptr ? &found->content : nullptr;
}

void table::prefetch(std::span<operation> coming, unsigned shard) const noexcept {
  std::array<std::pair<const key_index<node>*, std::size_t>, look_ahead> own;
  std::size_t count = 0;
  for (operation& each : coming.first(std::min(coming.size(), look_ahead))) {
    if (each.partition % shard_count_ != shard) continue;
    const auto& [keys, hash] = own[count++] = {&partitions_[each.partition / shard_count_],
                                               key_index<node>::hash_of(each.key)};
    keys->prefetch_slot(hash);
    each.prefetched = true;
  }
  for (const auto& [keys, hash] : std::span(own).first(count)) keys->prefetch_record(hash);
}

void table::put(unsigned partition, std::string_view key, entry content) {
  auto& keys = partitions_[partition / shard_count_];
  node* found = keys.find(key);
  if (found == nullptr) {
    found = &keys.insert(std::make_unique<node>(node{std::string(key), {}}));
    ++size_;
    live_bytes_ += change_overhead + key.size();
  }
  live_bytes_ += content.data.view().size() - found->content.data.view().size();
  found->content.data = std::move(content.data);
  found->content.logged_in = content.logged_in;
  set_expiry(*found, content.expires_at);
}

void table::erase(unsigned partition, std::string_view key) {
  auto& keys = partitions_[partition / shard_count_];
  node* const found = keys.find(key);
  if (found == nullptr) return;
  set_expiry(*found, no_expiry);
  --size_;
  live_bytes_ -= change_overhead + key.size() + found->content.data.view().size();
  keys.erase(key);
}

void table::retime(unsigned partition, std::string_view key, wall_time expires_at) {
  if (node* found = partitions_[partition / shard_count_].find(key)) set_expiry(*found, expires_at);
}

void table::relog(unsigned partition, std::string_view key, serial_number logged_in) {
  if (node* found = partitions_[partition / shard_count_].find(key))
    found->content.logged_in = logged_in;
}

void table::set_expiry(node& keyed, wall_time expires_at) {
  const wall_time before = std::exchange(keyed.content.expires_at, expires_at);
  if (before == expires_at) return;
  if (before != no_expiry) expiring_.erase({before, &keyed.key});
  if (expires_at == no_expiry) return;
  const auto added = expiring_.emplace(expires_at, &keyed.key).first;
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
