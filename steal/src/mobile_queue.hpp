// One core's ready mobile fibers, oldest first, however many there are.
//
// The oldest are in a fixed buffer that needs no lock. Once that is full, later ones wait in
// `overflow_` until that buffer is empty, and so do all that come while any wait there. So the
// owner runs them in the order in which they came, as it does with stealing off. Thieves take from
// that buffer and then from the overflow, which puts all of a stuck core's fibers within their
// reach.
#pragma once

#include <weft/core/detail/fiber_record.hpp>
#include "core/src/support/shared_queue.hpp"
#include "steal/src/steal_queue.hpp"

namespace weft::detail {

class mobile_queue {
  using buffer = steal_queue<fiber_record, 256>;

 public:
  using batch = buffer::batch;

  /// Any core may ask. The answer is as exact as `steal_queue::size`'s.
  [[nodiscard]] std::size_t size() const noexcept { return oldest_.size() + overflow_.size(); }

  /// Only the owner may push. Returns the new size.
  std::size_t push(fiber_record& fiber) noexcept {
    if (const std::size_t queued = overflow_.empty() ? oldest_.push(fiber) : 0) return queued;
    overflow_.push(fiber);
    return size();
  }

  /// Only the owner may call this. It is as `steal_queue::fence`.
  void fence() noexcept { oldest_.fence(); }

  /// Only the owner may pop. Returns null if the queue is empty.
  fiber_record* pop() noexcept {
    fiber_record* const fiber = oldest_.pop();
    return fiber != nullptr || overflow_.empty() ? fiber : pop_overflow();
  }

  /// Takes the older half, as far as `room` holds it. Any core may call this.
  std::span<fiber_record*> take_half(batch& room) noexcept {
    const auto taken = oldest_.take_half(room);
    return taken.empty() ? overflow_.take_share(2, room) : taken;
  }

 private:
  [[gnu::noinline]] fiber_record* pop_overflow() noexcept {
    batch room{};
    const auto next = overflow_.take_share(1, room);
    if (next.empty()) return nullptr;
    for (fiber_record* fiber : next.subspan(1)) oldest_.push(*fiber);
    return next.front();
  }

  buffer oldest_;
  shared_queue<fiber_record> overflow_;
};

}  // namespace weft::detail
