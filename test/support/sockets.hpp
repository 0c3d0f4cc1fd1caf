// Loopback connections for tests. All of these are for fibers.
#pragma once

#include <weft/core/spawn.hpp>
#include <weft/core/this_fiber.hpp>
#include <weft/net/serve.hpp>
#include <weft/net/socket.hpp>

#include <array>
#include <string>

namespace weft::test {

struct socket_pair {
  net::socket near;
  net::socket far;
};

inline socket_pair connected_pair(net::listener& door) {
  auto near = net::connect(door.local_address()).value();
  return {std::move(near), door.accept().value()};
}

inline socket_pair connected_pair() {
  net::listener door = net::listen("127.0.0.1:0");
  return connected_pair(door);
}

inline net::socket connect_to(const std::string& address) {
  return net::connect(address).value();
}

/// Everything until the peer finishes. Throws if the connection fails.
inline std::string read_to_end(net::socket& source) {
  std::string all;
  std::array<char, 4096> piece{};
  for (;;) {
    const auto count = source.read_some(piece);
    if (count.error() == errc::end_of_stream) return all;
    all.append(piece.data(), count.value());
  }
}

/// Sends `request`, finishes, and returns all that comes back.
inline std::string exchange(net::socket peer, std::string_view request) {
  peer.write_all(request).value();
  peer.shutdown_write().value();
  return read_to_end(peer);
}

/// Bytes in which a piece that is lost, doubled or moved shows.
inline std::string patterned(std::size_t size) {
  std::string bytes(size, '\0');
  for (std::size_t at = 0; at < size; ++at) bytes[at] = static_cast<char>(at ^ at >> 8 ^ at >> 16);
  return bytes;
}

/// `net::serve` in a child fiber, on a free port. Destroying it drains the server.
class test_server {
 public:
  template <class Handler>
  test_server(net::serve_options options, Handler handler) {
    net::listener door = net::listen("127.0.0.1:0");
    address = door.local_address();
    options.mobility = is_mobile() ? mobile : pinned;
    fiber = spawn([door = std::move(door), options, handler]() mutable {
      net::serve(std::move(door), options, handler);
    });
  }

  [[nodiscard]] net::socket connect() const { return net::connect(address).value(); }

  net::address address;
  task<> fiber;
};

}  // namespace weft::test
