// How the two handshakes fit `serve` and `connect`. Nothing here needs OpenSSL.
#include <weft/net/tls/client.hpp>
#include <weft/net/tls/server.hpp>

#include <weft/core/log.hpp>
#include "net/src/host_and_port.hpp"

namespace weft::tls {

net::entrance server::secure(net::listener source) const {
  net::entrance door(std::move(source));
  door.handshake = [self = *this, protocols = door.protocols](net::connection& client) {
    const auto peer = client.socket().peer_address();
    const result<void> made = self.handshake(client, *protocols);
    if (!made) {
      log::debug("no TLS with {}: {}", peer ? peer->to_string() : "a client",
                 made.error().message());
    }
    return made.has_value();
  };
  return door;
}

result<std::unique_ptr<net::connection>> client::connect(
    std::string_view peer, std::span<const std::string> protocols) const {
  const auto parts = net::detail::split_host_port(peer);
  if (!parts) return std::errc::invalid_argument;
  auto connected = net::connect(peer);
  if (!connected) return connected.error();
  auto made = std::make_unique<net::connection>(std::move(*connected));
  if (const auto secured = handshake(*made, parts->host, protocols); !secured)
    return secured.error();
  return made;
}

}  // namespace weft::tls
