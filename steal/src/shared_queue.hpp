// Ready fibers that belong to no core: the overflow of a core's queue, and those that a thread
// outside the runtime has woken. Every core takes a share on each turn.
#pragma once

#include <weft/core/detail/fiber_record.hpp>
#include <weft/core/detail/spin_lock.hpp>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <span>

namespace weft::detail {

class alignas(cache_line) shared_queue {
 public:
  /// Sequentially consistent, like the change in `push`: this queue takes the place of an inbox in
  /// mailbox.hpp's sleep protocol.
  [[nodiscard]] bool empty() const noexcept { return size_.load() == 0; }

  void push(std::span<fiber_record* const> fibers) noexcept {
    const std::lock_guard hold(lock_);
    for (fiber_record* fiber : fibers) fibers_.push_back(*fiber);
    size_ += fibers.size();
  }

  /// One core's share, out of `cores`, and at most `limit`.
  fiber_queue take_share(std::size_t cores, std::size_t limit) noexcept {
    fiber_queue share;
    const std::lock_guard hold(lock_);
    const std::size_t count = std::min((size_.load() + cores - 1) / cores, limit);
    for (std::size_t i = 0; i < count; ++i) share.push_back(*fibers_.pop_front());
    size_ -= count;
    return share;
  }

 private:
  std::atomic<std::size_t> size_{0};
  spin_lock lock_;
  fiber_queue fibers_;
};

}  // namespace weft::detail
