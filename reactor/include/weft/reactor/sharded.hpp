// State that is split by core.
#pragma once

#include <weft/core/detail/nursery.hpp>
#include <weft/core/detail/outcome.hpp>
#include <weft/core/detail/pool_allocator.hpp>
#include <weft/core/detail/spin_lock.hpp>
#include <weft/core/spawn.hpp>
#include <weft/core/this_fiber.hpp>
#include <weft/reactor/detail/all_parts.hpp>
#include <weft/reactor/detail/shard_call.hpp>

#include <concepts>
#include <functional>
#include <iterator>
#include <memory>
#include <numeric>
#include <optional>
#include <tuple>
#include <vector>

namespace weft {

/// One `T` for each core. Any fiber of the runtime may use it, but only while it is neither being
/// built nor destroyed.
///
/// A fiber's calls take effect in the order in which it makes them, since each is over when it
/// returns. `call_all`, `map_reduce` and `call_batch` reach all shards in one and the same order,
/// so each of them sees every other as wholly done or not begun. A plain `call` stands outside that
/// order: it may find one shard changed and the next not yet.
template <class T>
class sharded {
 public:
  /// Builds `T(args...)` on every core at once, each in a pinned fiber that may suspend and is
  /// shielded from the caller's cancellation. If one throws, the others are cancelled, those that
  /// were built are destroyed, and the exception comes out here.
  template <class... Args>
  explicit sharded(Args&&... args) : shards_(core_count()), all_shards_(size()) {
    std::iota(all_shards_.begin(), all_shards_.end(), 0U);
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

  /// This core's `T`. Pinned fibers and shard context may call this. From a mobile fiber it stops
  /// the program, whether or not stealing is on.
  T& local() noexcept { return at(detail::pinned_core("sharded::local()")); }

  /// Runs `work(T&)` with exclusive access to that shard, and returns its value or throws its
  /// exception. `work` may borrow the caller's locals, and must not suspend. The caller may be
  /// suspended, and waits for the answer even if it is cancelled.
  template <std::invocable<T&> F>
  auto call(unsigned shard, F&& work) {
    detail::outcome<detail::value_of<F&, T&>> outcome;
    detail::call_on_core(shard,
                         [&] { outcome.capture([&] { return std::invoke(work, at(shard)); }); });
    return outcome.take();
  }

  /// Like `call`, but runs `work` in a fiber that is pinned to the shard's core, so `work` may
  /// suspend. It has the shard to itself only from one suspension to the next. The caller's
  /// cancellation and deadline make `work`'s waits fail, and the caller waits for it to return:
  /// what it did by then stays done.
  template <std::invocable<T&> F>
  auto call_in_fiber(unsigned shard, F&& work) {
    detail::begin_call_in_fiber();
    return spawn(on_core(shard), [&] { return std::invoke(work, at(shard)); }).join();
  }

  /// Runs `work(T&)` on every shard at once, as `call` does on one. Returns the values in a vector
  /// indexed by shard, unless they are void. A `result<void>` that is an error is thrown. If some
  /// shards throw, the others still run, and the lowest shard's exception is rethrown.
  template <std::invocable<T&> F>
  auto call_all(const F& work) {
    return detail::call_all_parts<T>(size(), every_shard{*this}, work);
  }

  /// Runs `map` on every shard as `call_all` does. The caller then computes
  /// `total = reduce(total, value)` for each value, in the order of the shards.
  template <std::invocable<T&> Map, class Total, class Reduce>
  Total map_reduce(const Map& map, Total total, Reduce reduce) {
    return detail::map_and_reduce<T>(size(), every_shard{*this}, map, std::move(total),
                                     std::move(reduce));
  }

  /// Runs `work(T&, item)` for each item on the shard `shard_for(item)`, with one message for each
  /// shard that has any. A shard does its items in their order, with nothing in between, and stops
  /// at an exception, or at a `result` that is an error, which is thrown. To return results, store
  /// them in the items.
  template <detail::indexable Items, class ShardFor, class F>
  void call_batch(Items&& items, ShardFor shard_for, const F& work) {
    // Each shard's items form a chain of indices.
    using index = std::iter_difference_t<decltype(std::ranges::begin(items))>;
    const auto item = std::ranges::begin(items);
    const index end = std::ranges::ssize(items);
    detail::pooled_vector<index> first(size(), end);
    detail::pooled_vector<index> next(static_cast<std::size_t>(end));
    const auto after = next.begin();
    for (index each = end; each-- > 0;) {
      const unsigned shard = shard_for(item[each]);
      if (shard >= size()) detail::require_shard(shard);
      after[each] = std::exchange(first[shard], each);
    }
    detail::pooled_vector<unsigned> involved;
    involved.reserve(size());
    for (const unsigned shard : all_shards_) {
      if (first[shard] != end) involved.push_back(shard);
    }
    detail::call_on_cores(involved, [&](unsigned shard) {
      for (index each = first[shard]; each != end; each = after[each]) {
        detail::run_or_throw([&] { return work(at(shard), item[each]); });
      }
    });
  }

 private:
  struct alignas(detail::cache_line) alignas(T) instance {
    template <class... Args>
    explicit instance(Args&... args) : value(args...) {}
    T value;
  };

  struct every_shard {
    void operator()(const auto& visit) const {
      detail::call_on_cores(self.all_shards_,
                            [&](unsigned shard) { visit(self.at(shard), shard); });
    }
    sharded& self;
  };

  T& at(unsigned shard) noexcept {
    if (shard >= size() || !shards_[shard]) detail::refuse_missing_shard();
    return shards_[shard]->value;
  }

  void destroy_shards() noexcept {
    detail::on_each_core_regardless([this](unsigned shard) { return shards_[shard] != nullptr; },
                                    [this](unsigned shard) {
                                      // The shard's own fibers may use local() until its destructor
                                      // has joined them.
                                      std::default_delete<instance>()(shards_[shard].get());
                                      std::ignore = shards_[shard].release();
                                    });
  }

  /// This group lives as long as the shards, so that fibers which a `T` spawned when it was built
  /// stay shielded. They must go on working while a cancelled server drains.
  detail::nursery keepers_{detail::nursery::kind::shielded, "making a sharded<T>"};
  std::vector<std::unique_ptr<instance>> shards_;
  std::vector<unsigned> all_shards_;
};

}  // namespace weft
