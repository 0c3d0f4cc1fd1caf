// HTTP/2 for tests: a client that writes its frames by hand, and a gRPC server. All of this is for
// fibers.
#pragma once

#include <weft/core/event.hpp>
#include <weft/net/grpc/client.hpp>
#include <weft/net/grpc/server.hpp>
#include <weft/net/http/client.hpp>
#include "skip.hpp"
#include "web.hpp"

#include <cstdint>

#define NEEDS_HTTP2() NEEDS(weft::http::http2_available(), "a build with HTTP/2")

namespace weft::test {

inline http::client_options by_http2() {
  return {.version = http::version::http2};
}

enum class frame_type : std::uint8_t {
  data,
  headers,
  reset = 3,
  settings,
  ping = 6,
  go_away,
  window_update,
  continuation,
};

struct frame {
  static constexpr std::uint8_t ends_stream = 1;
  static constexpr std::uint8_t is_answer = 1;
  static constexpr std::uint8_t ends_headers = 4;

  static std::string four_bytes(std::size_t value) {
    return {static_cast<char>(value >> 24), static_cast<char>(value >> 16),
            static_cast<char>(value >> 8), static_cast<char>(value)};
  }

  static std::uint32_t number_in(std::string_view bytes) {
    std::uint32_t value = 0;
    for (const char each : bytes) value = value << 8 | static_cast<unsigned char>(each);
    return value;
  }

  /// A GET of a path with under 127 bytes. It uses only HPACK's static table.
  static frame get(std::uint32_t stream, std::string_view path) {
    return {frame_type::headers, ends_stream | ends_headers, stream,
            fmt::format("\x82\x86\x01\x01x\x04{}{}", static_cast<char>(path.size()), path)};
  }

  static frame cancel(std::uint32_t stream) {
    return {frame_type::reset, 0, stream, four_bytes(8)};
  }

  [[nodiscard]] std::string bytes() const {
    return four_bytes(payload.size()).substr(1) + static_cast<char>(type) +
           static_cast<char>(flags) + four_bytes(stream) + payload;
  }

  frame_type type = frame_type::data;
  std::uint8_t flags = 0;
  std::uint32_t stream = 0;
  std::string payload{};
};

class frame_client {
 public:
  explicit frame_client(net::socket connected) : peer(std::move(connected)) {
    peer.write("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n");
    send({frame_type::settings});
  }

  bool send(const frame& next) { return peer.write(next.bytes()) && peer.flush(); }

  /// Skips frames of other types. It gives nothing once the connection has ended.
  std::optional<frame> next(frame_type wanted) {
    while (const auto head = peer.read_exactly(9)) {
      auto payload = peer.read_exactly(frame::number_in(head->substr(0, 3)));
      if (!payload) break;
      if (static_cast<frame_type>((*head)[3]) != wanted) continue;
      return frame{wanted, static_cast<std::uint8_t>((*head)[4]), frame::number_in(head->substr(5)),
                   std::move(*payload)};
    }
    return std::nullopt;
  }

  /// The payload of the next such frame, or "(closed)".
  std::string payload_of(frame_type wanted) {
    return next(wanted).value_or(frame{.payload = "(closed)"}).payload;
  }

  net::connection peer;
};

namespace rpc {

inline constexpr grpc::method<> echo{"/test.Service/Echo"};
inline constexpr grpc::method<> fail{"/test.Service/Fail"};
inline constexpr grpc::method<> hang{"/test.Service/Hang"};
inline constexpr grpc::method<> spell{"/test.Service/Spell"};
inline constexpr grpc::method<> join{"/test.Service/Join"};
inline constexpr grpc::method<> chat{"/test.Service/Chat"};

/// The same methods as test/support/grpc_peer.py has.
struct service {
  explicit service(http::router& routes) : methods(routes) {
    methods.unary(echo, [](const std::string& text, grpc::server_call& call) {
      call.add_header("seen", call.header("Note").value_or("nothing"));
      call.add_trailer("seen-bin", call.header("note-bin").value_or(""));
      return text;
    });
    methods.unary(fail, [](const std::string& text, auto& /*call*/) {
      return grpc::status(grpc::code::not_found, text);
    });
    methods.unary(hang, [this](const std::string& text, auto& /*call*/) {
      ++hanging;
      const std::error_code woken = event().wait().error();
      ++(woken == std::errc::timed_out ? timed_out : cancelled);
      return text;
    });
    methods.server_streaming(spell, [](const std::string& text, auto& call) -> grpc::result<void> {
      for (const char each : text) {
        if (each == '!') return grpc::status(grpc::code::aborted, "no shouting");
        call.write({each}).value();
      }
      return {};
    });
    methods.client_streaming(join, [](auto& call) {
      std::string all;
      while (const auto part = call.read().value()) all += *part;
      return all;
    });
    methods.bidirectional(chat, [](auto& call) {
      while (const auto line = call.read().value()) call.write(*line).value();
    });
  }

  grpc::server methods;
  std::atomic<int> hanging{0};
  std::atomic<int> timed_out{0};
  std::atomic<int> cancelled{0};
};

/// Checks all kinds of call against a server that has those methods.
void check_calls(grpc::client& client);

}  // namespace rpc
}  // namespace weft::test
