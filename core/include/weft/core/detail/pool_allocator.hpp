// An allocator that lets standard containers use the cores' block pools.
#pragma once

#include <weft/core/detail/pooled.hpp>

#include <cstddef>
#include <memory>
#include <vector>

namespace weft::detail {

template <class T>
struct pool_allocator {
  using value_type = T;

  pool_allocator() noexcept = default;
  template <class U>
  pool_allocator(const pool_allocator<U>& /*other*/) noexcept {}

  T* allocate(std::size_t count) {
    if constexpr (alignof(T) > alignof(std::max_align_t)) {
      return std::allocator<T>().allocate(count);
    } else {
      return static_cast<T*>(allocate_block(count * sizeof(T)));
    }
  }

  void deallocate(T* items, std::size_t count) noexcept {
    if constexpr (alignof(T) > alignof(std::max_align_t)) {
      std::allocator<T>().deallocate(items, count);
    } else {
      free_block(items, count * sizeof(T));
    }
  }

  friend bool operator==(pool_allocator /*left*/, pool_allocator /*right*/) noexcept {
    return true;
  }
};

template <class T>
using pooled_vector = std::vector<T, pool_allocator<T>>;

template <class T, class... Args>
std::shared_ptr<T> make_pooled(Args&&... args) {
  return std::allocate_shared<T>(pool_allocator<T>(), std::forward<Args>(args)...);
}

}  // namespace weft::detail
