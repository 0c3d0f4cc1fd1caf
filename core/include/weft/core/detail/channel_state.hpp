// A bounded channel's buffer and waiters, under one spin lock, which a local channel does not take.
//
// Receivers wait only while the buffer is empty, and senders only while it is full. Whoever ends a
// wait moves the item for the waiter, under the lock: so an item is always in exactly one place,
// and a wait that fails has moved nothing.
#pragma once

#include <weft/core/detail/channel_end.hpp>
#include <weft/core/detail/pool_allocator.hpp>
#include <weft/core/detail/waiter_list.hpp>
#include <weft/core/result.hpp>

#include <array>
#include <atomic>
#include <optional>

namespace weft::detail {

template <class T>
class channel_state {
 public:
  enum class progress : unsigned char { done, closed, must_wait };

  /// With an `owner`, only that core's pinned fibers and shard context may use it, and need no
  /// lock.
  explicit channel_state(std::size_t capacity, const core_base* owner = nullptr)
      : owner_(owner), slots_(capacity) {}

  static result<void> to_result(progress made) noexcept {
    if (made == progress::done) return {};
    if (made == progress::closed) return errc::closed;
    return std::errc::operation_would_block;
  }

  static result<T> to_result(progress made, std::optional<T>& item) noexcept {
    if (item) return result<T>(std::in_place, std::move(*item));
    return to_result(made).error();
  }

  /// Tries to send. It moves from `item` only if it returns `done`.
  progress offer(T& item, wake_guard& held) noexcept {
    if (closed_) return progress::closed;
    if (waiter* taker = receivers.grant_first(held)) {
      static_cast<std::optional<T>*>(taker->item)->emplace(std::move(item));
      taker->served = true;
    } else if (size_ < slots_.size()) {
      push(item);
    } else {
      return progress::must_wait;
    }
    return progress::done;
  }

  progress take(std::optional<T>& into, wake_guard& held) noexcept {
    if (size_ > 0) pop(into);
    if (waiter* giver = senders.grant_first(held)) {
      T& offered = *static_cast<T*>(giver->item);
      if (into) {
        push(offered);
      } else {
        into.emplace(std::move(offered));
      }
      giver->served = true;
    }
    if (into) return progress::done;
    return closed_ ? progress::closed : progress::must_wait;
  }

  /// These two are for `select`, which may have waiters of its own on the other list.
  [[nodiscard]] bool offer_would_wait(const fiber_record* self) const noexcept {
    return !closed_ && size_ == slots_.size() && !receivers.has_other_than(self);
  }
  [[nodiscard]] bool take_would_wait(const fiber_record* self) const noexcept {
    return !closed_ && size_ == 0 && !senders.has_other_than(self);
  }

  // The members above need the lock, and those below take it.

  result<void> send(T& item, bool may_wait) noexcept {
    wake_guard held(lock, needs_lock());
    const progress made = offer(item, held);
    if (made != progress::must_wait || !may_wait) return to_result(made);
    waiter self;
    self.item = static_cast<void*>(std::addressof(item));
    if (const auto woken = senders.wait(self, held); !woken) return woken;
    return to_result(self.served ? progress::done : progress::closed);
  }

  result<T> receive(bool may_wait) noexcept {
    std::optional<T> item;
    wake_guard held(lock, needs_lock());
    const progress made = take(item, held);
    if (made != progress::must_wait || !may_wait) {
      held.unlock();
      return to_result(made, item);
    }
    waiter self;
    self.item = &item;
    if (const auto woken = receivers.wait(self, held); !woken) return woken.error();
    return to_result(progress::closed, item);
  }

  void close() noexcept {
    wake_guard held(lock, needs_lock());
    closed_ = true;
    senders.grant_all(held);
    receivers.grant_all(held);
  }

  std::atomic<std::size_t>& ends(side which) noexcept {
    return ends_[static_cast<std::size_t>(which)];
  }

  void abandoned_by(side which) noexcept {
    close();
    // Nobody can take these now, and one may hold the means of reply that its sender waits on.
    while (which == side::receiving && receive(false)) {
    }
  }

  spin_lock lock;
  waiter_list senders;
  waiter_list receivers;

 private:
  /// Stops the program if a local channel is used where it may not be.
  [[nodiscard]] bool needs_lock() const noexcept {
    if (owner_ == nullptr) return true;
    if (&core_base::pinned("a local channel") != owner_) refuse_other_core("a local channel");
    return false;
  }

  void push(T& item) noexcept {
    const std::size_t at = head_ + size_++;
    slots_[at < slots_.size() ? at : at - slots_.size()].emplace(std::move(item));
  }

  void pop(std::optional<T>& into) noexcept {
    std::optional<T>& oldest = slots_[head_];
    into.emplace(std::move(*oldest));  // NOLINT(bugprone-unchecked-optional-access): size_ > 0
    oldest.reset();
    if (++head_ == slots_.size()) head_ = 0;
    --size_;
  }

  const core_base* owner_;
  bool closed_ = false;
  std::size_t head_ = 0;
  std::size_t size_ = 0;
  pooled_vector<std::optional<T>> slots_;
  std::array<std::atomic<std::size_t>, 2> ends_{};
};

}  // namespace weft::detail
