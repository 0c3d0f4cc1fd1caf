// A core's bounded queue of ready items. The owner adds at the tail, and any core takes from the
// head.
//
// A taker copies its items out and then advances `head_` by compare-and-swap, so an item goes to
// exactly one taker, and a taker that loses discards what it copied. The indices are 64 bits wide
// and never repeat. The owner's release of `tail_` hands the items to a taker's acquire. A taker's
// release of `head_` hands the slots back to the owner's acquire.
#pragma once

#include <weft/core/detail/spin_lock.hpp>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

namespace weft::detail {

template <class T, std::size_t Capacity>
class steal_queue {
 public:
  using batch = std::array<T*, Capacity / 2>;

  /// For the owner the size is exact, except for takes that race with the call. For other cores it
  /// is a hint, which is too high by at most what was added meanwhile. The loads are sequentially
  /// consistent, as the protocol in neighbourhood.hpp requires.
  [[nodiscard]] std::size_t size() const noexcept {
    const std::uint64_t head = head_.load();
    return tail_.load() - head;
  }

  /// Only the owner may push. Returns the new size, or 0 if the queue is full.
  std::size_t push(T& item) noexcept {
    const std::uint64_t tail = tail_.load(std::memory_order_relaxed);
    const std::uint64_t size = tail - head_.load(std::memory_order_acquire);
    if (size == Capacity) return 0;
    slots_[tail % Capacity].store(&item, std::memory_order_relaxed);
    tail_.store(tail + 1, std::memory_order_release);
    return size + 1;
  }

  /// The owner calls this to order its pushes before its later sequentially consistent reads.
  void fence() noexcept { tail_.fetch_add(0); }

  /// Only the owner may pop. Returns null if the queue is empty.
  T* pop() noexcept {
    std::uint64_t head = head_.load(std::memory_order_relaxed);
    while (head != tail_.load(std::memory_order_relaxed)) {
      T* const item = slots_[head % Capacity].load(std::memory_order_relaxed);
      if (head_.compare_exchange_weak(head, head + 1, std::memory_order_release,
                                      std::memory_order_relaxed)) {
        return item;
      }
    }
    return nullptr;
  }

  /// Takes the older half of the items, rounded up. Any core may call it.
  std::span<T*> take_half(batch& into) noexcept {
    for (;;) {
      std::uint64_t head = head_.load(std::memory_order_acquire);
      const std::uint64_t size = tail_.load(std::memory_order_acquire) - head;
      if (size == 0) return {};
      if (size > Capacity) continue;  // `head` went stale between the two loads
      const std::span<T*> taken = std::span(into).first(size - size / 2);
      for (std::size_t i = 0; i < taken.size(); ++i) {
        taken[i] = slots_[(head + i) % Capacity].load(std::memory_order_relaxed);
      }
      if (head_.compare_exchange_weak(head, head + taken.size(), std::memory_order_release,
                                      std::memory_order_relaxed)) {
        return taken;
      }
    }
  }

 private:
  alignas(cache_line) std::atomic<std::uint64_t> head_{0};
  std::atomic<std::uint64_t> tail_{0};
  alignas(cache_line) std::array<std::atomic<T*>, Capacity> slots_{};
};

}  // namespace weft::detail
