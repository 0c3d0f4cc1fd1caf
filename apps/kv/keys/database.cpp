#include "kv/keys/database.hpp"

#include <utility>

namespace weft::kv {

wall_time database::sweep(wall_time now, std::int64_t& allowance) noexcept {
  wall_time next = end_of_time;
  if (sums_.expiring == 0) return next;
  for (partition& each : std::span(partitions_.get(), range_.end - range_.first)) {
    if (allowance > 0 && each.sweep_due(now) < now) {
      allowance -= static_cast<std::int64_t>(each.size());
      each.sweep(now, sums_);
    }
    next = std::min(next, each.sweep_due(now));
  }
  return next;
}

key_position database::position_after(key_position from, std::size_t count) const noexcept {
  const key_position end = start_of(range_.end);
  if (std::cmp_less_equal(sums_.keys, count)) return end;
  // The hash spreads a partition's keys evenly over its positions.
  for (; from < end; from = start_of(partition_at(from) + 1)) {
    const std::size_t size = partition_for(from)->size();
    const std::size_t ahead = size * (start_of(partition_at(from) + 1) - from) >> tag_bits;
    if (ahead >= count) return from + std::max<key_position>((count << tag_bits) / size, 1);
    count -= ahead;
  }
  return end;
}

}  // namespace weft::kv
