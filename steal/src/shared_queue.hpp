// A queue of ready fibers without a bound, which any thread may add to and take from.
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
  /// sleep_flag.hpp's sleep protocol.
  [[nodiscard]] std::size_t size() const noexcept { return size_.load(); }
  [[nodiscard]] bool empty() const noexcept { return size() == 0; }

  void push(fiber_record& fiber) noexcept {
    const std::lock_guard hold(lock_);
    fibers_.push_back(fiber);
    ++size_;
  }

  /// Takes the oldest fibers: one of `shares` equal parts, rounded up, as far as `room` holds them.
  std::span<fiber_record*> take_share(std::size_t shares, std::span<fiber_record*> room) noexcept {
    if (empty()) return {};
    const std::lock_guard hold(lock_);
    const auto taken = room.first(std::min((size() + shares - 1) / shares, room.size()));
    for (fiber_record*& each : taken) each = fibers_.pop_front();
    size_ -= taken.size();
    return taken;
  }

 private:
  std::atomic<std::size_t> size_{0};
  spin_lock lock_;
  fiber_queue fibers_;
};

}  // namespace weft::detail
