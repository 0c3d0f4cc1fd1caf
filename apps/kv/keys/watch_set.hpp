// The keys that one client watches.
#pragma once

#include <weft/reactor/sharded.hpp>
#include "kv/keys/shard.hpp"

#include <map>
#include <string>
#include <utility>

namespace weft::kv {

class watch_set {
 public:
  explicit watch_set(sharded<shard>& shards) noexcept : shards_(shards) {}
  watch_set(const watch_set&) = delete;
  watch_set& operator=(const watch_set&) = delete;
  ~watch_set() { clear(); }

  /// A key that is watched already keeps its watch.
  void add(std::uint8_t database, std::string_view name);
  void clear() noexcept;

  [[nodiscard]] bool empty() const noexcept { return watches_.empty(); }

  /// About what the watches take: their names, and `key_overhead` for each.
  [[nodiscard]] std::size_t memory() const noexcept { return memory_; }
  static constexpr std::size_t key_overhead = 192;

  /// For the writer, while it stages: whether any key has changed.
  [[nodiscard]] bool any_changed() const;

 private:
  [[nodiscard]] unsigned shard_of(const watch& each) const noexcept {
    return shard_at(each.subject.position, shards_.size());
  }

  sharded<shard>& shards_;
  std::map<std::pair<std::uint8_t, std::string>, watch> watches_;
  std::size_t memory_ = 0;
};

}  // namespace weft::kv
