// The clock by which keys expire.
#pragma once

#include <chrono>
#include <cstdint>
#include <limits>

namespace weft::kv {

/// Milliseconds since 1970, so that it means the same after a restart.
using wall_time = std::int64_t;

inline constexpr wall_time no_expiry = std::numeric_limits<wall_time>::min();
inline constexpr wall_time end_of_time = std::numeric_limits<wall_time>::max();

inline wall_time wall_clock() noexcept {
  return std::chrono::system_clock::now().time_since_epoch() / std::chrono::milliseconds(1);
}

constexpr bool has_expired(wall_time expires_at, wall_time now) noexcept {
  return expires_at != no_expiry && now > expires_at;
}

}  // namespace weft::kv
