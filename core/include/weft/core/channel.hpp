// Bounded and one-shot channels, for any number of senders and receivers on any cores. Members that
// do not wait may also be called from shard context and from plain threads. Moving a `T` must not
// suspend or throw.
#pragma once

#include <weft/core/detail/channel_state.hpp>
#include <weft/core/result.hpp>

#include <cstddef>
#include <utility>

namespace weft {
namespace detail {
template <class T>
class send_case;
template <class Source>
class receive_case;
}  // namespace detail

/// The channel closes when its last sender is destroyed.
template <class T>
class sender {
 public:
  sender() noexcept = default;
  explicit sender(std::shared_ptr<detail::channel_state<T>> state) noexcept
      : state_(std::move(state)) {}

  /// Waits for room, and sends `item`. Fails if the channel is closed (`errc::closed`), the fiber
  /// is cancelled or its deadline passes. After a failure, `item` is untouched.
  result<void> send(T&& item) const noexcept {
    if (const auto allowed = detail::begin_operation("sender::send()"); !allowed) return allowed;
    return state_->send(item, true);
  }
  result<void> send(const T& item) const { return send(T(item)); }

  /// Fails with `operation_would_block` if there is no room.
  result<void> try_send(T&& item) const noexcept { return state_->send(item, false); }
  result<void> try_send(const T& item) const { return try_send(T(item)); }

  /// Closes the channel for all senders. The items in it can still be received.
  void close() const noexcept { state_->close(); }

 private:
  friend class detail::send_case<T>;

  detail::channel_end<detail::channel_state<T>, detail::side::sending> state_;
};

/// Each item goes to one receiver. When the last receiver is destroyed, the channel closes and the
/// items in it are destroyed.
template <class T>
class receiver {
 public:
  using value_type = T;

  receiver() noexcept = default;
  explicit receiver(std::shared_ptr<detail::channel_state<T>> state) noexcept
      : state_(std::move(state)) {}

  /// Waits for an item, and returns the oldest. Fails with `errc::closed` once the channel is
  /// closed and empty. A call that is cancelled or times out has taken nothing.
  result<T> receive() const noexcept {
    if (const auto allowed = detail::begin_operation("receiver::receive()"); !allowed) {
      return allowed.error();
    }
    return state_->receive(true);
  }

  /// Like `receive`, but fails with `operation_would_block` instead of waiting.
  result<T> try_receive() const noexcept { return state_->receive(false); }

  /// Refuses more items. Those in the channel can still be received.
  void close() const noexcept { state_->close(); }

 private:
  friend class detail::receive_case<const receiver>;

  // `select` uses these two. It holds the state's lock when it calls `would_wait`.
  [[nodiscard]] detail::channel_state<T>& state() const noexcept { return *state_; }
  [[nodiscard]] bool would_wait(const detail::fiber_record* self) const noexcept {
    return state_->take_would_wait(self);
  }

  detail::channel_end<detail::channel_state<T>, detail::side::receiving> state_;
};

template <class T>
struct channel {
  sender<T> tx;
  receiver<T> rx;
};

/// With a capacity of 0, each send waits for its receive.
template <class T>
channel<T> make_channel(std::size_t capacity) {
  const auto state = detail::make_pooled<detail::channel_state<T>>(capacity);
  return {sender<T>(state), receiver<T>(state)};
}

/// Sends at most one value. If it is destroyed first, the receiver gets `errc::closed`.
template <class T>
class oneshot_sender {
 public:
  oneshot_sender() noexcept = default;
  explicit oneshot_sender(sender<T> only) noexcept : sender_(std::move(only)) {}
  oneshot_sender(oneshot_sender&&) noexcept = default;
  oneshot_sender& operator=(oneshot_sender&&) noexcept = default;
  ~oneshot_sender() = default;

  /// Never suspends. False if the receiver is gone, or a value was sent already.
  bool send(T value) noexcept {
    const sender<T> own = sender_;  // the receiver may destroy this object as soon as it is woken
    const bool sent = own.try_send(std::move(value)).has_value();
    own.close();
    return sent;
  }

 private:
  sender<T> sender_;
};

template <class T>
struct oneshot {
  oneshot_sender<T> tx;
  receiver<T> rx;
};

template <class T>
oneshot<T> make_oneshot() {
  auto [tx, rx] = make_channel<T>(1);
  return {oneshot_sender<T>(std::move(tx)), std::move(rx)};
}

}  // namespace weft
