#include "net/src/tls/secure_layer.hpp"

#include <weft/core/cancellation.hpp>
#include <weft/core/detail/require.hpp>

namespace weft::tls {
namespace detail {
namespace {

/// One write encrypts at most this much, which bounds its memory and its time under the lock.
constexpr std::size_t largest_write = std::size_t{64} << 10;

constexpr std::size_t output_memory_kept = 2048;

result<void> exchange_flights(net::connection& peer, engine& cipher) {
  // A server's handshake takes memory, so it does not begin before the client has spoken.
  for (bool must_hear = SSL_is_server(cipher.ssl()) == 1;; must_hear = true) {
    if (must_hear && peer.buffered().empty()) {
      if (const auto heard = peer.fill(); !heard) return heard;
    }
    cipher.feed(peer.buffered());
    peer.consume(peer.buffered().size());
    const result<bool> is_done = cipher.shake_hands();
    std::string flight;
    cipher.take_output(flight);
    peer.write(flight);
    const result<void> flushed = peer.flush();
    if (!is_done) return is_done.error();
    if (!flushed || *is_done) return flushed;
  }
}

const secure_layer* layer_of(const net::connection& peer) noexcept {
  const secure_layer* highest = nullptr;
  for (const std::unique_ptr<net::layer>& each : peer.layers()) {
    if (const auto* found = dynamic_cast<const secure_layer*>(each.get())) highest = found;
  }
  return highest;
}

}  // namespace

result<void> shake_hands(net::connection& peer, std::unique_ptr<secure_layer> made,
                         duration timeout) {
  const result<void> agreed =
      with_timeout(timeout, [&] { return exchange_flights(peer, made->cipher); });
  if (agreed) {
    peer.add_layer(std::move(made));
    return {};
  }
  // A caller that overlooks the failure must not be able to go on in the clear.
  if (peer.unsent() > 0) peer.reset();
  static_cast<void>(peer.close());
  return agreed.error() == weft::errc::end_of_stream ? truncation() : agreed.error();
}

result<std::size_t> secure_layer::receive(std::span<char> buffer, read_hints hints) noexcept {
  for (;;) {
    if (auto count = cipher.decrypt(buffer); !count || *count > 0) return count;
    // A request that has begun to arrive is served in a drain.
    hints.ends_on_drain = hints.ends_on_drain && !cipher.is_within_record();
    // The ciphertext passes through the caller's buffer, so an idle connection needs no second one.
    const auto count = below().receive(
        buffer, {.expect_wait = has_emptied_below_, .ends_on_drain = hints.ends_on_drain});
    if (!count) {
      const bool is_cut =
          count.error() == weft::errc::end_of_stream && !(hints.ends_on_drain && net::draining());
      return is_cut ? truncation() : count.error();
    }
    has_emptied_below_ = *count < buffer.size();
    cipher.feed({buffer.data(), *count});
  }
}

bool secure_layer::has_input() const noexcept {
  return cipher.has_input() || below().has_input();
}

result<void> secure_layer::encrypt(std::string_view bytes) noexcept {
  if (plaintext_in_flight_ > 0) {
    return bytes.size() >= plaintext_in_flight_ ? result<void>() : std::errc::invalid_argument;
  }
  bytes = bytes.substr(0, largest_write);
  if (const auto encrypted = cipher.encrypt(bytes, sending_); !encrypted) return encrypted;
  plaintext_in_flight_ = bytes.size();
  return {};
}

result<std::size_t> secure_layer::send_encrypted(bool may_wait) noexcept {
  while (sent_ < sending_.size()) {
    const std::string_view rest = std::string_view(sending_).substr(sent_);
    auto count = may_wait ? below().send(rest) : below().send_without_waiting(rest);
    if (!count || *count == 0) return count;
    sent_ += *count;
  }
  sent_ = 0;
  sending_.clear();
  if (sending_.capacity() > output_memory_kept) std::string().swap(sending_);
  return std::exchange(plaintext_in_flight_, 0);
}

result<std::size_t> secure_layer::send(std::string_view bytes) noexcept {
  if (const auto encrypted = encrypt(bytes); !encrypted) return encrypted.error();
  return send_encrypted(true);
}

result<std::size_t> secure_layer::send_without_waiting(std::string_view bytes) noexcept {
  if (const auto encrypted = encrypt(bytes); !encrypted) return encrypted.error();
  return send_encrypted(false);
}

result<std::size_t> secure_layer::send_pieces(std::span<const std::string_view> pieces) noexcept {
  if (pieces.size() == 1 || pieces.front().size() >= largest_write) return send(pieces.front());
  try {
    std::string joined;
    for (; !pieces.empty() && joined.size() < largest_write; pieces = pieces.subspan(1)) {
      joined += pieces.front().substr(0, largest_write - joined.size());
    }
    return send(joined);
  } catch (const std::bad_alloc&) {
    return std::errc::not_enough_memory;
  }
}

result<void> secure_layer::shutdown_write() noexcept {
  cipher.say_goodbye(sending_);
  // The first try needs no fiber, and is also made by one that has been cancelled.
  result<std::size_t> sent = send_encrypted(false);
  if (sent && !sending_.empty()) {
    if (!weft::detail::in_fiber()) return std::errc::operation_would_block;
    sent = send_encrypted(true);
  }
  return sent ? below().shutdown_write() : sent.error();
}

}  // namespace detail

bool available() noexcept {
  return true;
}

bool is_secure(const net::connection& peer) noexcept {
  return detail::layer_of(peer) != nullptr;
}

std::optional<session> session_of(const net::connection& peer) {
  const detail::secure_layer* const found = detail::layer_of(peer);
  return found != nullptr ? std::optional(found->cipher.describe()) : std::nullopt;
}

}  // namespace weft::tls
