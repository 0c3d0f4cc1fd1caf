// The last few items of a broadcast, and the receivers that wait for the next, under one spin lock.
// Items are numbered from 0. A receiver is only the number of the item that it reads next, so a
// wake hands nothing over, and a woken receiver looks again.
#pragma once

#include <weft/core/detail/channel_end.hpp>
#include <weft/core/detail/pool_allocator.hpp>
#include <weft/core/detail/waiter_list.hpp>
#include <weft/core/result.hpp>

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <stdexcept>

namespace weft::detail {

template <class T>
class broadcast_state {
 public:
  explicit broadcast_state(std::size_t capacity) : slots_(capacity) {
    if (capacity == 0) throw std::invalid_argument("a broadcast needs a capacity of at least 1");
  }

  /// The caller must hold the lock.
  [[nodiscard]] bool would_wait(std::uint64_t position) const noexcept {
    return position == sent_ && !closed_;
  }

  bool send(T item) noexcept {
    std::optional<T> displaced;  // destroyed after the lock is released
    wake_guard held(lock);
    if (closed_) return false;
    std::optional<T>& slot = slots_[sent_++ % slots_.size()];
    if (slot) displaced.emplace(std::move(*slot));
    slot.emplace(std::move(item));
    receivers.grant_all(held);
    return true;
  }

  /// Returns the item at `position` and advances `position`. If items were overwritten, it stores
  /// their count in `*missed` and fails with `errc::lagged`, or skips them if `missed` is null.
  result<T> receive(std::uint64_t& position, std::uint64_t* missed, bool may_wait) {
    for (;;) {
      wake_guard held(lock);
      if (const std::uint64_t behind = sent_ - position; behind > slots_.size()) {
        position = sent_ - slots_.size();
        if (missed != nullptr) {
          *missed = behind - slots_.size();
          return errc::lagged;
        }
      }
      if (position < sent_) {
        result<T> item(std::in_place, at(position));
        ++position;
        return item;
      }
      if (closed_) return errc::closed;
      if (!may_wait) return std::errc::operation_would_block;
      waiter self;
      if (const auto woken = receivers.wait(self, held); !woken) return woken.error();
    }
  }

  /// At least one item must have been sent.
  T newest() {
    const std::lock_guard held(lock);
    return at(sent_ - 1);
  }

  std::uint64_t sent() noexcept {
    const std::lock_guard held(lock);
    return sent_;
  }

  void close() noexcept {
    wake_guard held(lock);
    closed_ = true;
    receivers.grant_all(held);
  }

  std::atomic<std::size_t>& ends(side /*sending*/) noexcept { return senders_; }
  void abandoned_by(side /*sending*/) noexcept { close(); }

  spin_lock lock;
  waiter_list receivers;

 private:
  [[nodiscard]] const T& at(std::uint64_t position) const noexcept {
    return *slots_[position % slots_.size()];  // NOLINT(bugprone-unchecked-optional-access)
  }

  bool closed_ = false;
  std::uint64_t sent_ = 0;
  pooled_vector<std::optional<T>> slots_;
  std::atomic<std::size_t> senders_{0};
};

}  // namespace weft::detail
