// Channels in which every receiver gets its own copy, and a sender never waits. Members that do not
// wait may also be called from shard context and from plain threads. A `T` is copied under a spin
// lock, so send a `std::shared_ptr` to anything large.
#pragma once

#include <weft/core/detail/broadcast_state.hpp>
#include <weft/core/result.hpp>

#include <cstdint>
#include <memory>
#include <utility>

namespace weft {
namespace detail {
template <class Source>
class receive_case;
}

/// The receiving side of a broadcast. Only one fiber at a time may use it. A copy continues from
/// the same position.
template <class T>
class subscription {
 public:
  using value_type = T;

  subscription(std::shared_ptr<detail::broadcast_state<T>> state, std::uint64_t position,
               bool told_of_lag) noexcept
      : state_(std::move(state)), position_(position), told_of_lag_(told_of_lag) {}

  /// Waits for the next item. Fails once with `errc::lagged` if items were overwritten before they
  /// were read, and then continues with the oldest that is left. Fails with `errc::closed` once the
  /// channel is closed and its last item has been read.
  result<T> receive() {
    if (const auto allowed = detail::begin_operation("subscription::receive()"); !allowed) {
      return allowed.error();
    }
    return next(true);
  }

  /// Like `receive`, but fails with `operation_would_block` instead of waiting.
  result<T> try_receive() { return next(false); }

  /// How many items had been missed when a receive last failed with `errc::lagged`.
  [[nodiscard]] std::uint64_t missed() const noexcept { return missed_; }

 private:
  friend class detail::receive_case<subscription>;

  result<T> next(bool may_wait) {
    return state().receive(position_, told_of_lag_ ? &missed_ : nullptr, may_wait);
  }

  [[nodiscard]] detail::broadcast_state<T>& state() const noexcept {
    if (!state_) detail::panic("a subscription was used after it was moved from");
    return *state_;
  }
  [[nodiscard]] bool would_wait(const detail::fiber_record* /*self*/) const noexcept {
    return state_->would_wait(position_);
  }

  std::shared_ptr<detail::broadcast_state<T>> state_;
  std::uint64_t position_;
  std::uint64_t missed_ = 0;
  bool told_of_lag_;
};

/// The sending side. Copies share one channel, which closes when the last is destroyed.
template <class T>
class broadcast {
 public:
  /// Keeps the last `capacity` items for receivers that are behind.
  explicit broadcast(std::size_t capacity)
      : state_(detail::make_pooled<detail::broadcast_state<T>>(capacity)) {}

  /// False if the channel is closed.
  bool send(T item) const noexcept { return state_->send(std::move(item)); }

  /// The subscription receives the items that are sent from now on.
  [[nodiscard]] subscription<T> subscribe() const noexcept {
    return {state_.shared(), state_->sent(), true};
  }

  void close() const noexcept { state_->close(); }

 private:
  detail::channel_end<detail::broadcast_state<T>, detail::side::sending> state_;
};

/// A value whose changes can be waited for. Copies share one value.
template <class T>
class latest {
 public:
  explicit latest(T initial) : state_(detail::make_pooled<detail::broadcast_state<T>>(1U)) {
    set(std::move(initial));
  }

  void set(T value) const noexcept { state_->send(std::move(value)); }
  [[nodiscard]] T get() const { return state_->newest(); }

  /// The subscription receives the present value first, and then the newest one after each change.
  /// It never fails with `errc::lagged`. It is closed when the last copy of this object is
  /// destroyed.
  [[nodiscard]] subscription<T> subscribe() const noexcept { return {state_.shared(), 0, false}; }

 private:
  detail::channel_end<detail::broadcast_state<T>, detail::side::sending> state_;
};

}  // namespace weft
