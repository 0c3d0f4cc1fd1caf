// Read-mostly data, such as configuration, that every core reads without writing to a shared cache
// line.
//
// `master_` is the present value, under `lock_`. Each core keeps a handle to it with a reference
// count of its own, and takes a new one when it sees that `version_` has moved. `publish` releases
// `version_` to `get`, so a read never gives an older value than one that happened before it, on
// whichever cores the two were.
#pragma once

#include <weft/core/detail/require.hpp>
#include <weft/core/detail/spin_lock.hpp>
#include <weft/core/this_fiber.hpp>
#include <weft/reactor/detail/shard_call.hpp>

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

namespace weft {

/// It must be constructed on a core. After that any fiber or thread may use it, and none of its
/// members suspends.
template <class T>
class replicated {
 public:
  explicit replicated(T initial)
      : replicas_(detail::require_core("making a replicated<T>")),
        master_(std::make_shared<const T>(std::move(initial))) {}

  /// A snapshot, which stays the same for as long as it is held, across suspensions and moves.
  [[nodiscard]] std::shared_ptr<const T> get() const {
    const auto core = detail::core_within(cluster_id_);
    if (!core) return master().first;

    replica& own = replicas_[*core];
    if (own.version == version_.load(std::memory_order_acquire)) return own.value;
    auto [value, version] = master();
    const auto handle = std::make_shared<local_handle>(local_handle{std::move(value)});
    std::shared_ptr<const T> snapshot(handle, handle->shared.get());
    own.version = version;
    // This comes last, because the old value's destructor may suspend.
    const auto outdated = std::exchange(own.value, snapshot);
    return snapshot;
  }

  /// Every `get` that starts after this returns sees `value`, or a later one. An old value lives
  /// until each core that read it has read again.
  void publish(T value) {
    auto replacement = std::make_shared<const T>(std::move(value));
    const std::lock_guard held(lock_);
    master_.swap(replacement);
    version_.fetch_add(1, std::memory_order_release);
  }

 private:
  struct alignas(detail::cache_line) local_handle {
    std::shared_ptr<const T> shared;
  };

  struct alignas(detail::cache_line) replica {
    std::uint64_t version = 0;
    std::shared_ptr<const T> value;
  };

  [[nodiscard]] std::pair<std::shared_ptr<const T>, std::uint64_t> master() const {
    const std::lock_guard held(lock_);
    return {master_, version_.load(std::memory_order_relaxed)};
  }

  mutable std::vector<replica> replicas_;
  std::uint64_t cluster_id_ = detail::current_cluster_id("making a replicated<T>");
  std::atomic<std::uint64_t> version_{1};
  alignas(detail::cache_line) mutable detail::spin_lock lock_;
  std::shared_ptr<const T> master_;
};

}  // namespace weft
