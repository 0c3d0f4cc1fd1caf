// An HTTP server for tests. All of this is for fibers.
#pragma once

#include <weft/net/http/server.hpp>
#include "sockets.hpp"

#include <atomic>
#include <memory>

namespace weft::test {

/// Serves `routes` in a child fiber, on a free port.
class web_server {
 public:
  explicit web_server(http::router routes, const http::limits& bounds = {})
      : routes_(std::move(routes)), server_({}, [this, bounds](net::connection& client) {
          ++connections;
          http::serve_connection(client, routes_, bounds);
        }) {}

  [[nodiscard]] std::string url(std::string_view path) const {
    return fmt::format("http://{}{}", server_.address.to_string(), path);
  }

  [[nodiscard]] std::string address() const { return server_.address.to_string(); }
  [[nodiscard]] net::socket connect() const { return server_.connect(); }

  /// Begins the drain, and does not wait for it.
  void stop() { server_.fiber.cancel(); }

  void await_end() { server_.fiber.join(); }

  std::atomic<int> connections{0};

 private:
  http::router routes_;
  test_server server_;
};

/// Sends each piece of the request's body back as it arrives.
inline void echo_pieces(const http::request& request, http::response& reply) {
  while (const auto piece = request.read_body().value()) {
    reply.write(*piece);
    reply.flush().value();
  }
}

inline bool has(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

}  // namespace weft::test
