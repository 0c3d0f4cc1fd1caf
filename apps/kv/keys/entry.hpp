// One key and its value, as they lie in a partition's buffer.
#pragma once

#include "kv/keys/value.hpp"
#include "kv/keys/wall_time.hpp"

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace weft::kv {

/// The low bits of the serial number of the log's record that has a key's data. Compaction takes an
/// old record with the same bits for that one, which costs it only a needless copy.
using log_mark = std::uint16_t;

/// This header is followed by the key's name, and then by its data, or for long data by a pointer
/// that owns a blob. It can be moved as plain bytes.
struct entry {
  static constexpr std::size_t longest_packed = 1024;
  static constexpr std::uint16_t in_blob = 0xffff;

  /// What one takes in the buffer.
  static constexpr std::size_t size_for(std::size_t name, std::size_t data) noexcept {
    const std::size_t exact = sizeof(entry) + name + (data > longest_packed ? sizeof(void*) : data);
    return (exact + alignof(entry) - 1) / alignof(entry) * alignof(entry);
  }

  [[nodiscard]] std::size_t size() const noexcept { return size_for(name_size, data_size); }
  [[nodiscard]] std::string_view name() const noexcept { return {bytes(), name_size}; }

  [[nodiscard]] content held() const noexcept {
    if (data_size != in_blob) return {{bytes() + name_size, data_size}, nullptr, expires_at};
    blob* shared = nullptr;
    std::memcpy(static_cast<void*>(&shared), bytes() + name_size, sizeof(void*));
    return {shared->view(), shared, expires_at};
  }

  [[nodiscard]] const char* bytes() const noexcept {
    return reinterpret_cast<const char*>(this + 1);
  }

  wall_time expires_at;
  std::uint32_t name_size;
  std::uint16_t data_size;
  log_mark mark;
};

/// Sums over some keys.
struct tally {
  /// About what a key adds to `memory`: its entry, two slots, and its blob if it has one.
  static constexpr std::size_t memory_for(std::size_t name, std::size_t data) noexcept {
    return entry::size_for(name, data) + 16 + (data > entry::longest_packed ? data + 24 : 0);
  }

  /// `sign` is 1 for a key that comes, and -1 for one that goes.
  void count(const entry& one, std::int64_t sign) noexcept {
    const std::size_t data = one.held().data.size();
    keys += sign;
    expiring += one.expires_at != no_expiry ? sign : 0;
    bytes += sign * static_cast<std::int64_t>(one.name_size + data);
    memory += sign * static_cast<std::int64_t>(memory_for(one.name_size, data));
  }

  std::int64_t keys = 0;
  std::int64_t expiring = 0;
  std::int64_t bytes = 0;  ///< Of names and data.
  std::int64_t memory = 0;
};

}  // namespace weft::kv
