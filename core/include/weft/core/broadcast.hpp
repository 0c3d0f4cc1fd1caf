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

/// For one fiber at a time. A copy goes on from the same place.
template <class T>
class subscription {
 public:
  using value_type = T;

  subscription(std::shared_ptr<detail::broadcast_state<T>> state, std::uint64_t position,
               bool told_of_lag) noexcept
      : state_(std::move(state)), position_(position), told_of_lag_(told_of_lag) {}

  /// The next item. Fails once with `errc::lagged` if some were overwritten before they were read,
  /// and then goes on with the oldest that is left. Fails with `errc::closed` after the last.
  result<T> receive() {
    if (const auto allowed = detail::begin_operation("subscription::receive()"); !allowed) {
      return allowed.error();
    }
    return next(true);
  }

  /// Fails with `operation_would_block` if there is none yet.
  result<T> try_receive() { return next(false); }

  /// How many items the last `errc::lagged` stood for.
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

  /// Gets the items that are sent from now on.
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

  /// Gets the present value first, and then the newest one whenever it has changed. It never lags.
  /// It is closed when the last copy of this object is destroyed.
  [[nodiscard]] subscription<T> subscribe() const noexcept { return {state_.shared(), 0, false}; }

 private:
  detail::channel_end<detail::broadcast_state<T>, detail::side::sending> state_;
};

}  // namespace weft
