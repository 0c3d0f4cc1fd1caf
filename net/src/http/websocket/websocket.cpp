#include <weft/net/http/websocket.hpp>

#include <weft/core/cancellation.hpp>
#include <weft/core/detail/require.hpp>
#include <weft/net/tls/errors.hpp>
#include "net/src/http/body_budget.hpp"
#include "net/src/http/websocket/algorithms.hpp"
#include "net/src/http/websocket/frame_sender.hpp"
#include "net/src/http/websocket/handshake.hpp"
#include "net/src/interruption.hpp"

#include <exception>
#include <stdexcept>

namespace weft::http {

using detail::frame_decoder;
using detail::opcode;

/// All but `sender` and `protocol` belongs to the receiving fiber.
class websocket::state {
 public:
  state(net::connection& client, detail::body_share& share, std::string agreed,
        const websocket_options& options)
      : sender(client.split().out, options.write_timeout),
        protocol(std::move(agreed)),
        client_(client),
        share_(share),
        decoder_(options.message_bytes),
        ping_after_(options.ping_after) {}
  state(const state&) = delete;
  state& operator=(const state&) = delete;

  ~state() {
    const bool has_failed = std::uncaught_exceptions() > exceptions_at_start_;
    const detail::close_code code = has_failed        ? detail::internal_error
                                    : net::draining() ? detail::going_away
                                                      : detail::normal_closure;
    // The handler may be ending because it has been cancelled.
    const shield regardless;
    with_timeout(closing_time, [&] {
      const result<void> sent = close(code, {});
      if (!sent && sent.error() != weft::errc::closed) return client_.reset();
      while (!end_ && receive()) {
      }
    });
  }

  result<message> receive() {
    if (end_) return end_;
    if (const auto allowed = check_cancelled(); !allowed) return allowed.error();
    try {
      return next_message();
    } catch (const frame_decoder::violation& broken) {
      end_ = broken.code == detail::message_too_big   ? make_error_code(weft::errc::too_long)
             : broken.code == detail::try_again_later ? make_error_code(std::errc::no_buffer_space)
                                                      : make_error_code(errc::malformed);
      decoder_ = frame_decoder(0);
      share_.release();
      close_briefly(broken.code, broken.reason);
      return end_;
    }
  }

  result<void> close(std::uint16_t code, std::string_view reason) {
    return sender.send(opcode::close, detail::close_payload(code, reason));
  }

  detail::frame_sender sender;
  const std::string protocol;
  std::optional<closing> closed_by_peer;

 private:
  static constexpr duration closing_time = std::chrono::seconds(1);
  static constexpr duration retry_time = std::chrono::milliseconds(50);

  void close_briefly(std::uint16_t code, std::string_view reason) {
    static_cast<void>(with_timeout(closing_time, [&] { return close(code, reason); }));
  }

  result<message> next_message() {
    for (;;) {
      client_.between_requests();
      // A client that never pauses must not hold up a drain.
      if (net::draining() && client_.buffered().empty() && decoder_.is_between_messages())
        return weft::errc::end_of_stream;
      std::string_view input = client_.buffered();
      std::optional<frame_decoder::unit> next = decoder_.decode(input);
      client_.consume(client_.buffered().size() - input.size());
      if (!next) {
        if (const auto roomy = make_room(); !roomy) return roomy.error();
        if (const auto heard = hear_more(); !heard) return heard.error();
      } else if (next->kind == opcode::ping) {
        sender.send_soon(opcode::pong, next->payload);
      } else if (next->kind == opcode::close) {
        const std::uint16_t code = detail::code_in(next->payload);
        closed_by_peer = {code, next->payload.erase(0, 2)};
        end_ = weft::errc::end_of_stream;
        close_briefly(code, {});
        return end_;
      } else if (next->kind != opcode::pong) {
        share_.release();
        return message{std::move(next->payload), next->kind == opcode::text};
      }
    }
  }

  [[noreturn]] static void refuse_for_room() {
    throw frame_decoder::violation{detail::try_again_later,
                                   "the server has no room for this message now"};
  }

  result<void> make_room() {
    const result<void> taken = share_.grow_to(decoder_.unfinished_bytes(), decoder_.most_bytes());
    if (taken.error() == std::errc::no_buffer_space) refuse_for_room();
    return taken;
  }

  /// The silence is counted over all calls, so that a caller's short timeouts do not put off the
  /// ping.
  result<void> hear_more() {
    for (;;) {
      // The caller may have been away for long, while an answer came.
      if (silent_since_ == never || client_.stream().has_input()) silent_since_ = now();
      if (!share_.may_go_on()) refuse_for_room();
      const bool is_idle = decoder_.is_between_messages();
      const time_point ping_due = deadline_after(ping_after_, silent_since_);
      const time_point deadline =
          std::min({ping_due, share_.next_look(),
                    sender.send_pending() ? deadline_after(retry_time) : never});
      const std::error_code error =
          with_deadline(deadline, [&] {
            return is_idle ? client_.fill() : client_.fill_within_request();
          }).error();
      if (net::detail::is_interruption(error)) return error;
      if (error == weft::errc::end_of_stream && is_idle && net::draining()) return error;
      if (error == std::errc::timed_out && now() >= deadline && deadline < ping_due) continue;
      silent_since_ = never;
      const bool had_pinged = std::exchange(has_pinged_, error == std::errc::timed_out);
      if (has_pinged_ && !had_pinged) {
        sender.send_soon(opcode::ping, {});
        continue;
      }
      end_ = error == weft::errc::end_of_stream || error == tls::errc::truncated
                 ? make_error_code(errc::incomplete)
                 : error;
      return end_;
    }
  }

  net::connection& client_;
  detail::body_share& share_;  // for a long message, until it is whole
  frame_decoder decoder_;
  duration ping_after_;
  time_point silent_since_ = never;
  bool has_pinged_ = false;
  std::error_code end_;  // why nothing more can be received
  int exceptions_at_start_ = std::uncaught_exceptions();
};

std::optional<websocket> websocket::accept(const request& incoming, response& reply,
                                           const websocket_options& options) {
  weft::detail::require_fiber("websocket::accept()");
  auto protocol = detail::agree_on_websocket(incoming, reply, options);
  if (!protocol) return std::nullopt;
  return websocket(std::make_unique<state>(reply.take_over("websocket"), *incoming.parts_.share,
                                           std::move(*protocol), options));
}

websocket::websocket(std::unique_ptr<state> accepted) noexcept : state_(std::move(accepted)) {}
websocket::websocket(websocket&& other) noexcept = default;
websocket& websocket::operator=(websocket&& other) noexcept = default;
websocket::~websocket() = default;

result<websocket::message> websocket::receive() {
  weft::detail::require_fiber("websocket::receive()");
  return state_->receive();
}

result<void> websocket::send_text(std::string_view text) {
  weft::detail::require_fiber("websocket::send_text()");
  if (!detail::is_utf8(text)) return std::errc::illegal_byte_sequence;
  return state_->sender.send(opcode::text, text);
}

result<void> websocket::send_binary(std::string_view bytes) {
  weft::detail::require_fiber("websocket::send_binary()");
  return state_->sender.send(opcode::binary, bytes);
}

result<void> websocket::close(std::uint16_t code, std::string_view reason) {
  weft::detail::require_fiber("websocket::close()");
  if (!detail::may_be_sent(code))
    throw std::invalid_argument(
        fmt::format("{} is not a code that a WebSocket may close with", code));
  if (reason.size() + sizeof code > detail::longest_control_payload || !detail::is_utf8(reason)) {
    throw std::invalid_argument("the reason for closing must be UTF-8 of at most 123 bytes");
  }
  return state_->close(code, reason);
}

const std::string& websocket::protocol() const noexcept {
  return state_->protocol;
}

const std::optional<websocket::closing>& websocket::closed_by_peer() const noexcept {
  return state_->closed_by_peer;
}

}  // namespace weft::http
