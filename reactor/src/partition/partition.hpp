// What the runtime keeps for a partition, and for a call that has to wait for one.
#pragma once

#include <weft/core/detail/fiber_record.hpp>
#include <weft/core/detail/float_mode.hpp>
#include <weft/core/detail/function_ref.hpp>
#include <weft/core/detail/relaxed.hpp>
#include <weft/core/detail/spin_lock.hpp>
#include "reactor/src/partition/partition_lease.hpp"
#include "reactor/src/partition/partition_load.hpp"

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace weft::detail {

class event_loop;
struct partition;

/// It belongs to a caller that stays until it is woken.
struct partition_call {  // NOLINT(cppcoreguidelines-pro-type-member-init): `work` has no default
  function_ref<void()> work;
  partition* target = nullptr;
  access_kind kind = access_kind::write;
  bool granted = false;  ///< Whether it holds the lease. If not, the core that runs it must try.
  group_index group = default_index;
  float_mode mode{};  ///< The caller's, and afterwards the one that `work` left behind.
  ticket caller{};
  event_loop* origin = nullptr;  ///< The core on which the caller made it.
  /// How many calls the caller waits for, and how many cores are lining one up. Whoever takes it to
  /// zero wakes the caller. The decrements are acquire-release, so that wake carries all writes.
  std::atomic<std::size_t>* unanswered = nullptr;
  partition_call* next = nullptr;
};

using partition_calls = intrusive_queue<partition_call>;

struct alignas(cache_line) partition {
  /// Where partitions cannot move, each runs only on its home core, and the lease is not used.
  partition_lease<partition_call> lease;
  partition_load load;
  relaxed<unsigned> last_core;
  /// A caller asks `partition_set::home_of` instead, which does not take this cache line.
  unsigned home = 0;
};

/// The partitions of one `partitioned<T>`.
struct partition_set {
  /// Each core is home to a run of partitions.
  [[nodiscard]] unsigned home_of(unsigned index) const noexcept {
    return static_cast<unsigned>(index * cores_per_partition >> 32);
  }

  std::vector<partition> partitions;
  /// With 32 bits after the point, and rounded up, which is exact up to `most_partitions`.
  std::uint64_t cores_per_partition = 0;
  std::uint64_t cluster_id = 0;
  std::string name;
};

}  // namespace weft::detail
