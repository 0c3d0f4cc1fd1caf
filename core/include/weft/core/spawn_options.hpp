// Where and how a fiber runs.
#pragma once

#include <weft/core/scheduling_group.hpp>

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
  /// If unset, the fiber is pinned when `core` is set, and otherwise has its parent's mobility.
  std::optional<weft::mobility> mobility{};
  /// The core to start on. If unset, it is the caller's core.
  std::optional<unsigned> core{};
  /// In bytes, rounded up to a power of two, and at most `largest_stack`. 0 means the runtime's
  /// setting.
  std::size_t stack_size = 0;
  /// Shown in diagnostics. The first 23 bytes are copied.
  std::string_view name{};
  /// If unset, the fiber is in its spawner's group.
  std::optional<scheduling_group> group{};
};

/// For a scope or a `task_set`.
struct fiber_limit {
  /// While this many of its fibers have not ended, `spawn` waits. 0 means no limit.
  std::size_t most_fibers = 0;
};

/// Options for a fiber that is pinned to `core`.
constexpr spawn_options on_core(unsigned core) noexcept {
  return {.core = core};
}

}  // namespace weft
