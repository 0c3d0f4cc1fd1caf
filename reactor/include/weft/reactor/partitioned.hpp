// State that is split by key, and follows the load.
#pragma once

#include <weft/core/detail/outcome.hpp>
#include <weft/core/detail/pool_allocator.hpp>
#include <weft/core/detail/spin_lock.hpp>
#include <weft/core/this_fiber.hpp>
#include <weft/reactor/detail/all_parts.hpp>
#include <weft/reactor/detail/partition_table.hpp>
#include <weft/reactor/shard_of.hpp>

#include <algorithm>
#include <concepts>
#include <functional>
#include <iterator>
#include <numeric>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace weft {

inline constexpr unsigned most_partitions = 65'536;

struct partition_options {
  unsigned count = 1024;
  /// What the metrics call these partitions.
  std::string name = "unnamed";
};

/// A string or an integer.
template <class Key>
concept partition_key = requires(const Key& key) { stable_hash(key); };

/// A fixed number of `T`s, of which a key picks one. With stealing, any core may run any of them.
/// Any fiber of the runtime may use it, but only while it is neither being built nor destroyed.
///
/// The functions that it is given may borrow the caller's locals, and must not suspend. The caller
/// may be suspended, and waits for them even if it is cancelled.
///
/// What one call does to one partition is atomic, and a fiber's calls take effect in the order in
/// which it makes them. A call to several partitions is not atomic as a whole.
template <class T>
class partitioned {
 public:
  /// Builds each `T(args...)` in the calling fiber. Throws `std::invalid_argument` unless the count
  /// is from 1 to `most_partitions`.
  template <class... Args>
  explicit partitioned(const partition_options& options, Args&&... args)
      : table_(options.count, options.name), slots_(options.count), all_(options.count) {
    static_assert(std::constructible_from<T, Args&...>,
                  "each partition is built as T(args...), and gets the same arguments as lvalues");
    std::iota(all_.begin(), all_.end(), 0U);
    for (slot& each : slots_) {
      each.value.emplace(args...);
      maybe_yield();
    }
  }

  template <class... Args>
    requires(!(std::same_as<std::remove_cvref_t<Args>, partition_options> || ...))
  explicit partitioned(Args&&... args) : partitioned(partition_options(), args...) {}

  partitioned(const partitioned&) = delete;
  partitioned& operator=(const partitioned&) = delete;

  /// Destroys each `T` in the calling fiber.
  ~partitioned() {
    table_.check_destruction();
    for (slot& each : slots_) {
      each.value.reset();
      maybe_yield();
    }
  }

  [[nodiscard]] unsigned size() const noexcept { return static_cast<unsigned>(all_.size()); }

  /// It depends only on the key and on `size()`.
  [[nodiscard]] unsigned partition_of(const partition_key auto& key) const noexcept {
    return shard_of(key, size());
  }

  /// Runs `work(T&)` with exclusive access to the key's partition, and returns its value or throws
  /// its exception.
  template <std::invocable<T&> F>
  auto call(const partition_key auto& key, F&& work) {
    return run<T>(*this, partition_of(key), detail::access_kind::write, work);
  }

  /// Like `call`, but `work(const T&)` may run at the same time as other reads of that partition.
  template <std::invocable<const T&> F>
  auto read(const partition_key auto& key, F&& work) const {
    return run<const T>(*this, partition_of(key), detail::access_kind::read, work);
  }

  /// Runs `work(T&)` on every partition, and perhaps on several at once. Returns the values in a
  /// vector indexed by partition, unless they are void. A `result<void>` that is an error is
  /// thrown. If some partitions throw, the others still run, and the lowest one's exception is
  /// rethrown.
  template <std::invocable<T&> F>
  auto call_all(const F& work) {
    return detail::call_all_parts<T>(size(), every_partition<partitioned>{*this}, work);
  }

  /// Runs `map` on every partition as `call_all` does. The caller then computes
  /// `total = reduce(total, value)` for each value, in the order of the partitions.
  template <std::invocable<T&> Map, class Total, class Reduce>
  Total map_reduce(const Map& map, Total total, Reduce reduce) {
    return detail::map_and_reduce<T>(size(), every_partition<partitioned>{*this}, map,
                                     std::move(total), std::move(reduce));
  }

  /// On a const object, `map(const T&)` runs as a read.
  template <std::invocable<const T&> Map, class Total, class Reduce>
  [[nodiscard]] Total map_reduce(const Map& map, Total total, Reduce reduce) const {
    return detail::map_and_reduce<const T>(size(), every_partition<const partitioned>{*this}, map,
                                           std::move(total), std::move(reduce));
  }

  /// Runs `work(T&, item)` for each item on the partition of the key `key_of(item)`, with at most
  /// about one message for each core. A partition does its items in their order, with nothing in
  /// between, and stops at an exception, or at a `result` that is an error, which is thrown. To
  /// return results, store them in the items.
  template <detail::indexable Items, class KeyOf, class F>
  void call_batch(Items&& items, KeyOf key_of, const F& work) {
    using position = std::iter_difference_t<decltype(std::ranges::begin(items))>;
    const auto item = std::ranges::begin(items);
    detail::pooled_vector<std::pair<unsigned, position>> sorted;
    sorted.reserve(std::ranges::size(items));
    for (position each = 0; each < std::ranges::ssize(items); ++each) {
      sorted.emplace_back(partition_of(std::invoke(key_of, item[each])), each);
    }
    std::ranges::sort(sorted);
    detail::pooled_vector<unsigned> involved;
    involved.reserve(std::min(sorted.size(), all_.size()));
    for (const auto& each : sorted) {
      if (involved.empty() || involved.back() != each.first) involved.push_back(each.first);
    }
    table_.call_each(involved, detail::access_kind::write, [&](std::size_t place) {
      const unsigned index = involved[place];
      auto next = std::ranges::lower_bound(sorted, std::pair(index, position()));
      for (; next != sorted.end() && next->first == index; ++next) {
        detail::run_or_throw([&] { return work(at(*this, index), item[next->second]); });
      }
    });
  }

 private:
  struct alignas(detail::cache_line) alignas(T) slot {
    std::optional<T> value;
  };

  template <class Self>
  struct every_partition {
    void operator()(const auto& visit) const {
      self.table_.call_each(
          self.all_, std::is_const_v<Self> ? detail::access_kind::read : detail::access_kind::write,
          [&](std::size_t index) { visit(at(self, index), index); });
    }
    Self& self;
  };

  static auto& at(auto& self, std::size_t index) noexcept {
    auto& value = self.slots_[index].value;
    if (!value) detail::refuse_missing_partition();
    return *value;
  }

  template <class Part, class F>
  static auto run(auto& self, unsigned index, detail::access_kind kind, F& work) {
    detail::outcome<detail::value_of<F&, Part&>> outcome;
    self.table_.call(index, kind, [&self, &work, &outcome, index] {
      outcome.capture([&] { return std::invoke(work, at(self, index)); });
    });
    return outcome.take();
  }

  detail::partition_table table_;
  std::vector<slot> slots_;
  std::vector<unsigned> all_;
};

}  // namespace weft
