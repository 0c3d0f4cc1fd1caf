// State that is split by core.
#pragma once

#include <weft/core/detail/fiber_group.hpp>
#include <weft/core/detail/outcome.hpp>
#include <weft/core/detail/spin_lock.hpp>
#include <weft/core/this_fiber.hpp>
#include <weft/reactor/detail/shard_call.hpp>

#include <concepts>
#include <memory>
#include <vector>

namespace weft {

/// One `T` for each core. Any fiber of the runtime may use it, but only while it is neither being
/// built nor destroyed.
template <class T>
class sharded {
 public:
  /// Builds `T(args...)` on every core at once, each in a pinned fiber that may suspend and is
  /// shielded from the caller's cancellation. If one throws, the others are cancelled, those that
  /// were built are destroyed, and the exception comes out here.
  template <class... Args>
  explicit sharded(Args&&... args) : shards_(core_count()) {
    try {
      for (unsigned shard = 0; shard < size(); ++shard) {
        keepers_.spawn(on_core(shard),
                       [&, shard] { shards_[shard] = std::make_unique<instance>(args...); });
      }
      keepers_.join();
    } catch (...) {
      keepers_.wait_for_members();
      destroy_shards();
      throw;
    }
  }

  sharded(const sharded&) = delete;
  sharded& operator=(const sharded&) = delete;

  /// Destroys each `T` on its core, in a pinned fiber that may suspend.
  ~sharded() { destroy_shards(); }

  [[nodiscard]] unsigned size() const noexcept { return static_cast<unsigned>(shards_.size()); }

  /// This core's `T`. For pinned fibers and shard context; from a mobile fiber it stops the
  /// program, whether or not stealing is on.
  T& local() noexcept { return at(detail::pinned_core("sharded::local()")); }

  /// Runs `work(T&)` with exclusive access to that shard, and returns its value or throws its
  /// exception. `work` may borrow the caller's locals, and must not suspend. The caller may be
  /// suspended, and waits for the answer even if it is cancelled.
  template <std::invocable<T&> F>
  auto call(unsigned shard, F&& work) {
    detail::outcome<detail::value_of<F&, T&>> outcome;
    detail::call_on_core(shard, [&] { outcome.capture([&] { return work(at(shard)); }); });
    return outcome.take();
  }

 private:
  struct alignas(detail::cache_line) alignas(T) instance {
    template <class... Args>
    explicit instance(Args&... args) : value(args...) {}
    T value;
  };

  T& at(unsigned shard) noexcept {
    if (shard >= size() || !shards_[shard]) detail::refuse_missing_shard();
    return shards_[shard]->value;
  }

  void destroy_shards() noexcept {
    detail::fiber_group destroyers(detail::fiber_group::kind::shielded);
    for (unsigned shard = 0; shard < size(); ++shard) {
      destroyers.spawn(on_core(shard), [this, shard] {
        // The shard's own fibers may use local() until its destructor has joined them.
        std::default_delete<instance>()(shards_[shard].get());
        static_cast<void>(shards_[shard].release());
      });
    }
    destroyers.wait_for_members();
  }

  /// Stays open, so that fibers which a `T` spawned when it was built stay shielded: they must go
  /// on working while a cancelled server drains.
  detail::fiber_group keepers_{detail::fiber_group::kind::shielded};
  std::vector<std::unique_ptr<instance>> shards_;
};

}  // namespace weft
