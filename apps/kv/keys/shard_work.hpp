// Items that are sorted by shard, so that each shard gets all of its own in one message.
#pragma once

#include <weft/reactor/sharded.hpp>
#include "kv/keys/shard.hpp"

#include <functional>
#include <vector>

namespace weft::kv {

/// An `Item` has a `next_on_shard`, and must stay where it is until `run` has returned.
template <class Item>
class shard_work {
 public:
  explicit shard_work(sharded<shard>& shards) : shards_(shards), places_(shards.size(), absent) {}

  /// `run` will go to that shard, even if it has no items.
  void include(unsigned number) {
    if (places_[number] != absent) return;
    chains_.push_back({number});
    places_[number] = static_cast<unsigned>(chains_.size() - 1);
  }

  void add(Item& item, unsigned number) {
    include(number);
    chain& own = chains_[places_[number]];
    item.next_on_shard = nullptr;
    (own.first == nullptr ? own.first : own.last->next_on_shard) = &item;
    own.last = &item;
  }

  void add(Item& item) { add(item, shard_at(item.subject.position, shards_.size())); }

  /// Calls `work(shard, its number, its first item)` on each shard that is included, as one step in
  /// the order of `sharded::call_batch`. It leaves them included, and without items.
  void run(const auto& work) {
    shards_.call_batch(
        chains_, std::mem_fn(&chain::number),
        [&work](shard& own, const chain& each) { work(own, each.number, each.first); });
    for (chain& each : chains_) each.first = nullptr;
  }

  /// Leaves no shard included.
  void clear() noexcept {
    for (const chain& each : chains_) places_[each.number] = absent;
    chains_.clear();
  }

 private:
  struct chain {
    unsigned number = 0;
    Item* first = nullptr;
    Item* last = nullptr;
  };

  static constexpr unsigned absent = ~0U;

  sharded<shard>& shards_;
  std::vector<unsigned> places_;  // each shard's index in `chains_`
  std::vector<chain> chains_;
};

}  // namespace weft::kv
