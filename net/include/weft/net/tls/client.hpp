// The client's side of TLS.
#pragma once

#include <weft/core/time.hpp>
#include <weft/net/connection.hpp>
#include <weft/net/tls/session.hpp>

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace weft::tls {

struct client_options {
  /// If set, only the certificates in this PEM file are trusted, and not the system's roots.
  std::string roots_file{};
  /// If set, it is shown to servers that ask for a certificate.
  tls::identity identity{};
  /// The protocols to offer by ALPN. If this is empty, an HTTP or gRPC client offers its own.
  std::vector<std::string> protocols{};
  duration handshake_timeout = std::chrono::seconds(10);
};

/// It always verifies a server's certificate and name. Any fiber may use it, on any core. Make one
/// and keep it: reading the system's roots takes tens of milliseconds, and it remembers sessions.
class client {
 public:
  /// Reads the files, off the core if the caller is a fiber. Throws `std::runtime_error` with one
  /// line that names the file and what is wrong with it.
  explicit client(const client_options& options = {});

  /// Connects to "host:port" as `net::connect` does, and makes the handshake with that host's name.
  [[nodiscard]] result<std::unique_ptr<net::connection>> connect(
      std::string_view peer, std::span<const std::string> protocols = {}) const;

  /// Turns `server` into a TLS connection. `name` is the host name or the IP address that its
  /// certificate must have. After a failure the connection is closed. `protocols` are offered by
  /// ALPN, unless the options name some.
  result<void> handshake(net::connection& server, std::string_view name,
                         std::span<const std::string> protocols = {}) const;

 private:
  struct state;

  std::shared_ptr<state> state_;
};

}  // namespace weft::tls
