// A key, and where its hash puts it.
//
// The top 42 bits of the hash are the key's position. The first ten of those pick its partition,
// and the other 32, its tag, pick its slot there. Each shard has a run of neighbouring partitions.
// So all keys have one order, which no resizing changes, and SCAN's cursor is a position in it.
#pragma once

#include <cstdint>
#include <string_view>

namespace weft::kv {

inline constexpr unsigned database_count = 16;
inline constexpr unsigned partition_count = 1024;

using key_position = std::uint64_t;

inline constexpr unsigned tag_bits = 32;

constexpr unsigned partition_at(key_position position) noexcept {
  return static_cast<unsigned>(position >> tag_bits);
}

constexpr key_position start_of(unsigned partition) noexcept {
  return key_position{partition} << tag_bits;
}

constexpr unsigned shard_at(key_position position, unsigned shard_count) noexcept {
  return partition_at(position) * shard_count / partition_count;
}

/// For `shard_count` itself, this is `partition_count`.
constexpr unsigned first_partition_of(unsigned shard, unsigned shard_count) noexcept {
  return (shard * partition_count + shard_count - 1) / shard_count;
}

/// The hash is SipHash with a secret that is new in each process, so that clients cannot choose
/// keys that collide.
key_position position_of(std::string_view name) noexcept;

/// It borrows its name.
struct key {
  key() noexcept = default;
  key(std::uint8_t in_database, std::string_view named) noexcept
      : name(named), position(position_of(named)), database(in_database) {}

  [[nodiscard]] std::uint32_t tag() const noexcept { return static_cast<std::uint32_t>(position); }

  bool operator==(const key& other) const noexcept {
    return position == other.position && database == other.database && name == other.name;
  }

  std::string_view name;
  key_position position = 0;
  std::uint8_t database = 0;
};

}  // namespace weft::kv
