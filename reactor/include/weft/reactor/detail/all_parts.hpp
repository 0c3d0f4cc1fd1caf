// Calls to every part of a `sharded<T>` or a `partitioned<T>`.
//
// `for_each(visit)` must run `visit(T&, index)` on each of the `count` parts.
#pragma once

#include <weft/core/detail/outcome.hpp>
#include <weft/core/detail/pool_allocator.hpp>

#include <cstddef>
#include <functional>
#include <iterator>
#include <vector>

namespace weft::detail {

/// It stands for `std::ranges::random_access_range`, whose header is slow to compile.
template <class Items>
concept indexable = requires(Items& items) {
  { std::ranges::begin(items) } -> std::random_access_iterator;
};

template <class T, class Map, class Total, class Reduce>
Total map_and_reduce(std::size_t count, const auto& for_each, const Map& map, Total total,
                     Reduce reduce) {
  pooled_vector<value_slot<value_of<const Map&, T&>>> values(count);
  for_each([&](T& part, std::size_t index) {
    auto run = [&] { return std::invoke(map, part); };
    values[index].fill(run);
  });
  for (auto& each : values) total = reduce(std::move(total), each.take());
  return total;
}

template <class T, class F>
auto call_all_parts(std::size_t count, const auto& for_each, const F& work) {
  using value = value_of<const F&, T&>;
  if constexpr (std::is_void_v<value> || std::is_same_v<value, result<void>>) {
    for_each([&](T& part, std::size_t /*index*/) {
      run_or_throw([&] { return std::invoke(work, part); });
    });
  } else {
    return map_and_reduce<T>(count, for_each, work, std::vector<value>(),
                             [](std::vector<value> all, value next) {
                               all.push_back(std::move(next));
                               return all;
                             });
  }
}

}  // namespace weft::detail
