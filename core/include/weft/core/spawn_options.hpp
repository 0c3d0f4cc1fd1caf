// Where and how a fiber runs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace weft {

/// A pinned fiber stays on its core. A mobile one may resume on any core after any suspension.
enum class mobility : std::uint8_t { pinned, mobile };

inline constexpr mobility pinned = mobility::pinned;
inline constexpr mobility mobile = mobility::mobile;

inline constexpr std::size_t smallest_stack = std::size_t{16} << 10;
inline constexpr std::size_t largest_stack = std::size_t{64} << 20;

struct spawn_options {
  /// Unset: pinned if `core` is set, and otherwise the same as the parent.
  std::optional<weft::mobility> mobility{};
  /// The core to start on. Unset: the caller's.
  std::optional<unsigned> core{};
  /// Rounded up to a power of two, at most `largest_stack`. 0: the runtime's setting.
  std::size_t stack_size = 0;
  /// Shown in diagnostics. The first 23 bytes are copied.
  std::string_view name{};
};

/// Options for a fiber that is pinned to `core`.
constexpr spawn_options on_core(unsigned core) noexcept {
  return {.core = core};
}

}  // namespace weft
