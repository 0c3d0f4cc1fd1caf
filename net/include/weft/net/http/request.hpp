// An HTTP request, as a handler sees it.
#pragma once

#include <weft/core/result.hpp>
#include <weft/net/connection.hpp>
#include <weft/net/http/field.hpp>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace weft::http {

class router;
class websocket;

/// The next piece of a body, or nothing after its last. A failure is thus never taken for the end:
///
///   while (const auto piece = request.read_body().value()) file.write(*piece).value();
using body_piece = result<std::optional<std::string_view>>;

namespace detail {

class body_share;
class body_stream;
class responder;
class route_meter;

/// What a server of either version fills in.
struct request_parts {
  std::string method;
  std::string target;
  field_list fields;
  std::vector<field> parameters;
  std::string body;
  std::optional<std::uint64_t> length;
  net::address peer;
  const net::connection* connection = nullptr;
  body_stream* stream = nullptr;  // if its route streams the body
  body_share* share = nullptr;
  time_point arrived;
  std::string_view route;
  route_meter* meter = nullptr;  // of that route
  mutable bool has_given_body = false;
  bool has_body = false;
  bool is_http11 = true;
  bool is_http2 = false;
};

}  // namespace detail

/// The object is reused for the connection's next request, so views into it are valid only until
/// the handler returns.
class request {
 public:
  [[nodiscard]] std::string_view method() const noexcept { return parts_.method; }

  /// The request target as it was sent, including the query.
  [[nodiscard]] std::string_view target() const noexcept { return parts_.target; }

  /// The target without scheme, host and query. Still percent-encoded.
  [[nodiscard]] std::string_view path() const noexcept;

  /// The first query parameter of that name, decoded. A "%" that begins no escape stands for
  /// itself.
  [[nodiscard]] std::optional<std::string> query(std::string_view name) const;

  /// The first header of that name, in any letter case. If the target is a whole URL, Host is that
  /// URL's host.
  [[nodiscard]] std::optional<std::string_view> header(std::string_view name) const noexcept {
    return parts_.fields.first(name);
  }

  [[nodiscard]] std::span<const field> headers() const noexcept { return parts_.fields.all(); }

  /// Replaces all headers of that name, so that a wrapper can tell the handler something which no
  /// client can forge. Earlier views of headers are no longer valid.
  void set_header(std::string_view name, std::string_view value) { parts_.fields.set(name, value); }

  /// The pattern of the route that has matched, or nothing if none has.
  [[nodiscard]] std::string_view route() const noexcept { return parts_.route; }

  /// What `{name}` matched in the route's pattern, decoded. Throws `std::out_of_range` if the
  /// pattern has no such name.
  [[nodiscard]] const std::string& parameter(std::string_view name) const;

  /// The whole body, without chunk framing. Throws `std::logic_error` on a route that streams it.
  [[nodiscard]] const std::string& body() const;

  /// On a route that streams the body, this waits for its next piece, which is valid until the next
  /// call. On any other, the whole body is the one piece. One fiber may read while another writes
  /// the response. After the caller's own timeout it can be tried again.
  [[nodiscard]] body_piece read_body() const;

  /// Whether a streamed body has turned out to be broken, too long or too slow. No other fiber may
  /// be reading it.
  [[nodiscard]] bool body_has_failed() const noexcept;

  /// The length that the client has declared. A chunked body has none.
  [[nodiscard]] std::optional<std::uint64_t> content_length() const noexcept {
    return parts_.length;
  }

  /// False if the head has said that no body follows.
  [[nodiscard]] bool has_body() const noexcept { return parts_.has_body; }

  /// Whether the client asks to switch to that protocol, such as "websocket".
  [[nodiscard]] bool asks_to_upgrade(std::string_view protocol) const noexcept;

  /// The address of the connection's other end. Behind a proxy, that is the proxy's.
  [[nodiscard]] const net::address& peer_address() const noexcept { return parts_.peer; }

  /// It is for `tls::session_of` and `net::on_peer_left`.
  [[nodiscard]] const net::connection& connection() const noexcept { return *parts_.connection; }

  /// When its head reached the host, with `limits::shed_after`. Otherwise, when its handler began.
  [[nodiscard]] time_point arrived() const noexcept { return parts_.arrived; }

  /// False for HTTP/1.0, and true for every later version.
  [[nodiscard]] bool is_http11() const noexcept { return parts_.is_http11; }
  [[nodiscard]] bool is_http2() const noexcept { return parts_.is_http2; }

 private:
  friend class router;
  friend class websocket;
  friend class detail::responder;

  detail::request_parts parts_;
};

}  // namespace weft::http
