// What a build with -Dtls=disabled has in place of the files that use OpenSSL.
#include <weft/net/tls/client.hpp>
#include <weft/net/tls/server.hpp>

#include <stdexcept>

namespace weft::tls {
namespace {

[[noreturn]] void refuse() {
  throw std::runtime_error(
      "this build of weft has no TLS: build it with OpenSSL 3 and -Dtls=enabled");
}

}  // namespace

bool available() noexcept {
  return false;
}

bool is_secure(const net::connection& /*peer*/) noexcept {
  return false;
}

std::optional<session> session_of(const net::connection& /*peer*/) {
  return std::nullopt;
}

server::server(server_options /*options*/) {
  refuse();
}

void server::reload() const {
  refuse();
}

result<void> server::handshake(net::connection& /*client*/,
                               std::span<const std::string> /*protocols*/) const {
  refuse();
}

client::client(const client_options& /*options*/) {
  refuse();
}

result<void> client::handshake(net::connection& /*server*/, std::string_view /*name*/,
                               std::span<const std::string> /*protocols*/) const {
  refuse();
}

}  // namespace weft::tls
