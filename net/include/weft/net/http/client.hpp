// A client for HTTP/1.1 and HTTP/2, with pools of connections.
#pragma once

#include <weft/core/result.hpp>
#include <weft/core/time.hpp>
#include <weft/net/http/errors.hpp>
#include <weft/net/http/field.hpp>
#include <weft/net/http/request.hpp>
#include <weft/net/http/url.hpp>
#include <weft/net/http/version.hpp>
#include <weft/net/tls/client.hpp>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace weft::http {
namespace detail {
class connection_pool;
class exchange;
}  // namespace detail

struct client_options {
  /// It is used for https. By default, one with the system's roots is made when it is first needed.
  std::optional<tls::client> tls{};

  /// The most requests at once from one core to one server, and so the most connections. Further
  /// requests wait.
  std::size_t most_connections = 1024;
  /// The most connections that one core keeps while they are idle, and for how long it keeps them.
  std::size_t most_idle = 256;
  duration idle_timeout = std::chrono::seconds(30);

  /// The time for getting a connection: waiting for room, finding the address, connecting and TLS.
  duration connect_timeout = std::chrono::seconds(10);
  /// How long the server may take for its head, for each piece of its body, and to accept each 64
  /// KiB.
  duration silence_timeout = std::chrono::seconds(60);

  /// A response with more in its head, or more in a body that is read whole, is `errc::too_long`.
  std::size_t header_bytes = std::size_t{64} << 10;
  std::size_t body_bytes = std::size_t{16} << 20;

  http::version version = version::automatic;
};

struct client_request {
  std::string method = "GET";
  std::string url{};
  /// The client sets Content-Length, Transfer-Encoding and Connection, and refuses those here. It
  /// adds Host and User-Agent unless they are given.
  std::vector<field> headers{};
  std::string body{};

  /// If set, it takes the place of `body`. A fiber of the client's calls it for each piece, until
  /// the response has been read or destroyed. Without a `content_length` the pieces are sent as
  /// chunks.
  std::function<body_piece()> body_source{};
  std::optional<std::uint64_t> content_length{};

  /// How many redirects to follow.
  unsigned redirects = 0;
};

/// One fiber at a time may use it. If its body has not been read to the end, it must be destroyed
/// in a fiber and before its client, and that closes its connection, or resets its stream.
class client_response {
 public:
  client_response(client_response&& other) noexcept;
  client_response& operator=(client_response&& other) noexcept;
  ~client_response();

  [[nodiscard]] int status() const noexcept;

  [[nodiscard]] bool is_http2() const noexcept;

  /// The URL that has answered, after any redirects.
  [[nodiscard]] const http::url& url() const noexcept;

  /// The first header of that name, in any letter case.
  [[nodiscard]] std::optional<std::string_view> header(std::string_view name) const noexcept;
  [[nodiscard]] std::span<const field> headers() const noexcept;

  /// The length that the server has declared, also for HEAD.
  [[nodiscard]] std::optional<std::uint64_t> content_length() const noexcept;

  /// The whole body. Throws `std::logic_error` if the response came from `open`.
  [[nodiscard]] const std::string& body() const;

  /// Waits for the next piece of the body, which is valid until the next call. After the caller's
  /// own timeout it can be tried again. If the body has been read whole, that is the one piece.
  [[nodiscard]] body_piece read_body();

  /// Whether the next piece, the end or an error has arrived already.
  [[nodiscard]] bool is_ready();

 private:
  friend class client;

  explicit client_response(std::unique_ptr<detail::exchange> begun) noexcept;

  std::unique_ptr<detail::exchange> exchange_;
  std::optional<std::string> body_;
  bool has_given_body_ = false;
};

/// Make and destroy it in a fiber. In between, any fiber of that runtime may use it, pinned or
/// mobile. Its requests obey the calling fiber's deadline and cancellation. A status such as 404 or
/// 500 is a response, and not an error.
class client {
 public:
  explicit client(client_options options = {});
  client(const client&) = delete;
  client& operator=(const client&) = delete;
  ~client();

  /// Sends the request, and reads the whole response.
  result<client_response> fetch(client_request request);

  result<client_response> get(std::string url);
  result<client_response> post(std::string url, std::string body, std::string content_type);

  /// Sends the request, and returns once the response's head has arrived.
  result<client_response> open(client_request request);

 private:
  result<std::unique_ptr<detail::exchange>> begin(client_request request, std::uint64_t most_bytes);

  std::unique_ptr<detail::connection_pool> pool_;
};

}  // namespace weft::http
