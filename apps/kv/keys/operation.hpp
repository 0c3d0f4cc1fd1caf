// What a command asks of one key or one shard, and the answer.
#pragma once

#include <weft/reactor/shard_of.hpp>
#include "value.hpp"

#include <chrono>
#include <cstdint>
#include <limits>
#include <string_view>

namespace weft::kv {

/// Milliseconds since 1970, so that it means the same after a restart.
using wall_time = std::int64_t;

inline constexpr wall_time no_expiry = std::numeric_limits<wall_time>::min();

inline wall_time wall_clock() noexcept {
  return std::chrono::system_clock::now().time_since_epoch() / std::chrono::milliseconds(1);
}

/// Keys belong to partitions, and partition P lives on shard P modulo the number of cores.
inline constexpr unsigned partition_count = 1024;

inline unsigned partition_of(std::string_view key) noexcept {
  return shard_of(key, partition_count);
}

enum class action : std::uint8_t {
  get,
  exists,
  time_to_live,
  count_keys,  ///< Of the shard that `partition` lives on.
  // Those from here on write.
  set,
  set_if_absent,
  set_if_present,
  remove,
  add,
  expire,
  persist,
};

enum class verdict : std::uint8_t { yes, no, not_an_integer, overflow, not_written };

struct operation {
  [[nodiscard]] bool writes() const noexcept { return what >= action::set; }

  action what{};
  verdict answer = verdict::no;
  bool prefetched = false;
  unsigned partition = 0;
  std::string_view key;
  std::string_view text;  ///< To be set.
  /// Goes in as an expiry time or an amount to add. Comes out as a sum, a count or a time to live.
  std::int64_t number = 0;
  value found;
};

}  // namespace weft::kv
