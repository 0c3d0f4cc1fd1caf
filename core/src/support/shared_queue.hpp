// A queue without a bound, which any thread may add to and take from. Items carry their own `next`
// link.
#pragma once

#include <weft/core/detail/intrusive_queue.hpp>
#include <weft/core/detail/spin_lock.hpp>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <span>

namespace weft::detail {

template <class T>
class alignas(cache_line) shared_queue {
 public:
  /// Sequentially consistent, like the change in `push`: this queue takes the place of an inbox in
  /// sleep_flag.hpp's sleep protocol.
  [[nodiscard]] std::size_t size() const noexcept { return size_.load(); }
  [[nodiscard]] bool empty() const noexcept { return size() == 0; }

  void push(T& item) noexcept {
    const std::lock_guard hold(lock_);
    items_.push_back(item);
    ++size_;
  }

  /// Takes the oldest items: one of `shares` equal parts, rounded up, as far as `room` holds them.
  std::span<T*> take_share(std::size_t shares, std::span<T*> room) noexcept {
    if (empty()) return {};
    const std::lock_guard hold(lock_);
    const auto taken = room.first(std::min((size() + shares - 1) / shares, room.size()));
    for (T*& each : taken) each = items_.pop_front();
    size_ -= taken.size();
    return taken;
  }

  /// Returns null if the queue is empty.
  T* pop() noexcept {
    T* item = nullptr;
    take_share(1, {&item, 1});
    return item;
  }

 private:
  std::atomic<std::size_t> size_{0};
  spin_lock lock_;
  intrusive_queue<T> items_;
};

}  // namespace weft::detail
