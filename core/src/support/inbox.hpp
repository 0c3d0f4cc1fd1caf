// An unbounded queue that any thread may add to, and any thread may empty. Items carry their own
// `next` link. Taking everything at once is what keeps it free of ABA.
//
// Every operation is sequentially consistent: `push` and `empty` are one side each of the sleep
// protocol in sleep_flag.hpp, and `push` releases the item to `take_all`.
#pragma once

#include <weft/core/detail/intrusive_queue.hpp>
#include <weft/core/detail/spin_lock.hpp>
#include "core/src/support/prefetch.hpp"

#include <atomic>
#include <cstdint>

namespace weft::detail {

template <class T>
class inbox {
 public:
  /// Returns true if the inbox was empty.
  bool push(T& item) noexcept {
    T* newest = nullptr;  // guessing saves reading the line once before writing it
    do {
      item.next = newest;
    } while (!newest_.compare_exchange_weak(newest, &item));
    return newest == nullptr;
  }

  [[nodiscard]] bool empty() const noexcept { return newest_.load() == nullptr; }

  /// Prefetches the newest item, for a taker that will come for it shortly.
  void prefetch() const noexcept {
    const T* const item = newest_.load(std::memory_order_relaxed);
    if (item == nullptr) return;
    prefetch_to_write(&newest_);
    fetch(item);
  }

  /// Takes all the items, oldest first.
  intrusive_queue<T> take_all() noexcept {
    intrusive_queue<T> items;
    T* item = empty() ? nullptr : newest_.exchange(nullptr);
    while (item != nullptr) {
      // A walk through another core's cache misses once for each item, unless it can look ahead.
      if constexpr (requires { item->earlier; }) fetch(item->earlier);
      T* const older = item->next;
      items.push_front(*item);
      item = older;
    }
    return items;
  }

 private:
  /// A call's closure and result are in the frames just above its message.
  static void fetch(const void* item) noexcept {
    const auto first = reinterpret_cast<std::uintptr_t>(item);
    for (std::uintptr_t line = first; line < first + 3 * cache_line; line += cache_line) {
      prefetch_to_write(reinterpret_cast<void*>(line));  // NOLINT(performance-no-int-to-ptr)
    }
  }

  std::atomic<T*> newest_{nullptr};
};

}  // namespace weft::detail
