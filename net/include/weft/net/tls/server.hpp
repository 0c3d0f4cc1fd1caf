// The server's side of TLS.
#pragma once

#include <weft/core/time.hpp>
#include <weft/net/serve.hpp>
#include <weft/net/tls/session.hpp>

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace weft::tls {

struct server_options {
  /// A client gets the certificate that has the name it asks for, or else the first.
  std::vector<identity> identities{};
  /// If set, clients must show a certificate that leads to one in this PEM file.
  std::string client_roots_file{};
  /// Lets in clients that show no certificate too. One that shows a bad one is still refused.
  bool client_certificate_optional = false;
  /// The protocols for ALPN, with the preferred one first. A client that offers only others is
  /// refused. If this is empty, `http::serve` offers the versions of HTTP that it speaks.
  std::vector<std::string> protocols{};
  duration handshake_timeout = std::chrono::seconds(10);
};

/// Any fiber may use it, on any core. Copies share their certificates.
class server {
 public:
  /// Reads the files, off the core if the caller is a fiber. Throws `std::runtime_error` with one
  /// line that names the file and what is wrong with it.
  explicit server(server_options options);

  /// Reads the files again, for the handshakes from now on. Open connections are not touched. If it
  /// throws, as the constructor does, the old certificates stay in use.
  void reload() const;

  /// These make what `net::serve` and `http::serve` take in place of a listener.
  [[nodiscard]] net::entrance secure(net::listener source) const;
  [[nodiscard]] net::entrance listen(std::string_view local) const {
    return secure(net::listen(local));
  }

  /// Turns `client` into a TLS connection. Its output so far is sent first, and input in its buffer
  /// counts as the start of the handshake. After a failure the connection is closed. `protocols`
  /// are for ALPN, unless the options name some.
  result<void> handshake(net::connection& client,
                         std::span<const std::string> protocols = {}) const;

 private:
  struct state;

  std::shared_ptr<state> state_;
};

}  // namespace weft::tls
