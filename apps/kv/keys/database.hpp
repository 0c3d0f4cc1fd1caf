// One shard's part of one numbered database: a run of partitions.
#pragma once

#include "kv/keys/partition.hpp"

#include <algorithm>
#include <memory>
#include <span>

namespace weft::kv {

struct partition_range {
  unsigned first = 0;
  unsigned end = 0;
};

/// It takes no memory until it gets a key. Keys that it is given must be in its range.
class database {
 public:
  database() noexcept = default;
  explicit database(partition_range range) noexcept : range_(range) {}

  /// Null if no key has been put or promised.
  [[nodiscard]] partition* partition_for(key_position position) const noexcept {
    return partitions_ ? &partitions_[partition_at(position) - range_.first] : nullptr;
  }

  [[nodiscard]] entry* find(const key& wanted) const noexcept {
    return partitions_ ? partition_for(wanted.position)->find(wanted) : nullptr;
  }

  // These are as for a partition.

  void put(const key& named, const content& held, log_mark mark) {
    made_for(named).put(named, held, mark, sums_);
  }
  void promise(const key& named, const entry* present, std::size_t data_size) {
    made_for(named).promise(named, present, data_size);
  }
  void erase(const key& named) noexcept {
    if (partitions_) partition_for(named.position)->erase(named, sums_);
  }
  void retime(const key& named, wall_time expires_at) noexcept {
    if (partitions_) partition_for(named.position)->retime(named, expires_at, sums_);
  }
  void tidy(const key& named) noexcept {
    if (partitions_) partition_for(named.position)->tidy();
  }

  /// Sweeps the partitions that are due, while `allowance`, a number of keys to read, lasts.
  /// Returns when the next is due.
  wall_time sweep(wall_time now, std::int64_t& allowance) noexcept;

  /// The position at which about `count` keys from `from` on end, or else the end of the range.
  [[nodiscard]] key_position position_after(key_position from, std::size_t count) const noexcept;

  /// Calls `visit(key, entry)` for the keys from one position up to another. The key's database is
  /// not filled in.
  void for_each(key_position from, key_position end, const auto& visit) const {
    for (; partitions_ && from < end; from = start_of(partition_at(from) + 1)) {
      const key_position last = std::min(end, start_of(partition_at(from) + 1)) - 1;
      partition_for(from)->for_each(static_cast<std::uint32_t>(from),
                                    static_cast<std::uint32_t>(last),
                                    [&](std::uint32_t tag, const entry& each) {
                                      key found;
                                      found.name = each.name();
                                      found.position = start_of(partition_at(from)) | tag;
                                      visit(found, each);
                                    });
    }
  }

  [[nodiscard]] const tally& sums() const noexcept { return sums_; }
  [[nodiscard]] partition_range range() const noexcept { return range_; }

 private:
  partition& made_for(const key& named) {
    if (!partitions_) partitions_ = std::make_unique<partition[]>(range_.end - range_.first);
    return *partition_for(named.position);
  }

  partition_range range_;
  std::unique_ptr<partition[]> partitions_;
  tally sums_;
};

}  // namespace weft::kv
