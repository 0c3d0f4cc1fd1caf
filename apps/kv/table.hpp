// One shard's keys, by partition, and the timer that removes those that have expired.
#pragma once

#include <weft/core/local_timer.hpp>
#include "key_index.hpp"
#include "operation.hpp"
#include "record.hpp"
#include "value.hpp"

#include <set>
#include <span>
#include <string>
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

/// Core-local.
class table {
 public:
  /// How many operations it pays to prefetch for at once.
  static constexpr std::size_t look_ahead = 32;

  table();

  /// Also one that has expired and is still to be removed.
  [[nodiscard]] const entry* find(unsigned partition, std::string_view key) const;

  /// Fetches what those of `coming` that belong to `shard` will look at.
  void prefetch(std::span<operation> coming, unsigned shard) const noexcept;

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
  struct node {
    std::string key;
    entry content;
  };

  void set_expiry(node& keyed, wall_time expires_at);
  void sweep();
  void arm_sweeper();

  unsigned shard_count_;
  std::vector<key_index<node>> partitions_;
  std::set<std::pair<wall_time, const std::string*>> expiring_;
  std::size_t size_ = 0;
  std::uint64_t live_bytes_ = 0;
  wall_time sweep_limit_ = no_expiry;
  local_timer sweeper_{[this] { sweep(); }};
};

}  // namespace weft::kv
