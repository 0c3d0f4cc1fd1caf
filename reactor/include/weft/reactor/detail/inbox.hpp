// An unbounded queue that any thread may add to, and any thread may empty. Items carry their own
// `next` link. Taking everything at once is what keeps it free of ABA.
//
// Every operation is sequentially consistent: `push` and `empty` are one side each of the sleep
// protocol in mailbox.hpp, and `push` releases the item to `take_all`.
#pragma once

#include <weft/core/detail/intrusive_queue.hpp>

#include <atomic>

namespace weft::detail {

template <class T>
class inbox {
 public:
  void push(T& item) noexcept {
    T* newest = nullptr;  // guessing saves reading the line once before writing it
    do {
      item.next = newest;
    } while (!newest_.compare_exchange_weak(newest, &item));
  }

  [[nodiscard]] bool empty() const noexcept { return newest_.load() == nullptr; }

  /// Oldest first.
  intrusive_queue<T> take_all() noexcept {
    intrusive_queue<T> items;
    T* item = empty() ? nullptr : newest_.exchange(nullptr);
    while (item != nullptr) {
      T* const older = item->next;
      items.push_front(*item);
      item = older;
    }
    return items;
  }

 private:
  std::atomic<T*> newest_{nullptr};
};

}  // namespace weft::detail
