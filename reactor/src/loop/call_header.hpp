// What a call says about itself beyond its message, which has no room to spare in its cache line.
// A plain call of the default group has no header.
#pragma once

#include <weft/core/detail/group_index.hpp>
#include <weft/core/detail/spin_lock.hpp>
#include <weft/core/time.hpp>

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace weft::detail {

/// It lives on the caller's stack, and all parts of the call share it.
struct alignas(cache_line) call_header {
  group_index group = default_index;
  /// The answer that takes this to zero wakes the caller. The decrements are acquire-release, so
  /// that wake carries the writes of them all.
  std::atomic<std::size_t> unanswered{1};

  bool is_ordered = false;  ///< Whether it takes a place in call_order.hpp's order, by these two.
  std::atomic<time_point> stamp{never};
  std::uint64_t tie_breaker = 0;
};

}  // namespace weft::detail
