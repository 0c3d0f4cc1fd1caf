// One shard's keys, by partition, and the timer that removes those that have expired.
#pragma once

#include <weft/core/local_timer.hpp>
#include "operation.hpp"
#include "record.hpp"
#include "value.hpp"

#include <functional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

namespace weft::kv {

struct entry {
  [[nodiscard]] bool expired(wall_time now) const noexcept {
    return expires_at != no_expiry && now > expires_at;
  }

  value data;
  wall_time expires_at = no_expiry;
  serial_number logged_in = 0;  ///< The record that has `data`.
};

struct key_hash : std::hash<std::string_view> {
  using is_transparent = void;
};

template <class T>
using key_map = std::unordered_map<std::string, T, key_hash, std::equal_to<>>;

/// Core-local.
class table {
 public:
  table();

  /// Also one that has expired and is still to be removed.
  [[nodiscard]] const entry* find(unsigned partition, std::string_view key) const;

  void put(unsigned partition, std::string_view key, entry content);
  void erase(unsigned partition, std::string_view key);

  /// These are ignored if there is no such key.
  void retime(unsigned partition, std::string_view key, wall_time expires_at);
  void relog(unsigned partition, std::string_view key, serial_number logged_in);

  /// Nothing is removed for having expired after `time`. It starts as the beginning of time, since
  /// a later record of the log may yet extend a key's life.
  void sweep_until(wall_time time);

  [[nodiscard]] std::size_t size() const noexcept { return size_; }

  /// About what the keys would take in the log.
  [[nodiscard]] std::uint64_t live_bytes() const noexcept { return live_bytes_; }

 private:
  using node = key_map<entry>::value_type;

  void set_expiry(node& keyed, wall_time expires_at);
  void sweep();
  void arm_sweeper();

  unsigned shard_count_;
  std::vector<key_map<entry>> partitions_;
  std::set<std::pair<wall_time, const std::string*>> expiring_;
  std::size_t size_ = 0;
  std::uint64_t live_bytes_ = 0;
  wall_time sweep_limit_ = no_expiry;
  local_timer sweeper_{[this] { sweep(); }};
};

}  // namespace weft::kv
