// What both sides of TLS have: a certificate to show, and what a handshake has agreed on.
#pragma once

#include <weft/net/connection.hpp>
#include <weft/net/tls/errors.hpp>

#include <optional>
#include <string>
#include <vector>

namespace weft::tls {

/// False in a build with `-Dtls=disabled`. Making a `server` or a `client` throws there.
bool available() noexcept;

/// Two PEM files, which may be the same one.
struct identity {
  /// The certificate comes first, and then the intermediates that lead to a root.
  std::string certificate_file{};
  /// The key must not have a passphrase.
  std::string key_file{};
};

struct session {
  std::string version;  ///< As in "TLSv1.3".
  std::string cipher;
  std::string protocol;     ///< What ALPN has chosen, if anything.
  std::string server_name;  ///< What the client has asked for by SNI, if anything.
  bool resumed = false;

  /// These are from the peer's certificate, which has been verified, and are empty if it showed
  /// none. The subject is as in "CN=orders,O=Example". The names are its DNS names and URIs.
  std::string peer_subject;
  std::vector<std::string> peer_names;
};

bool is_secure(const net::connection& peer) noexcept;

/// Empty if the connection does not use TLS.
std::optional<session> session_of(const net::connection& peer);

}  // namespace weft::tls
