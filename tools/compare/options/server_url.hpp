// Where a server is, from an address or a URL.
#pragma once

#include <weft/net/address.hpp>
#include "compare/load/load.hpp"

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace weft::compare {

struct server_url {
  net::address address{};
  /// It is empty for a bare address, and the fields below are then empty too.
  std::optional<protocol> scheme{};
  /// For HTTP: the value of the Host header, and the path with its query unless that is just "/".
  std::string host{};
  std::string path{};
  /// For Redis: the commands that log in and select the database.
  std::vector<std::vector<std::string>> greeting{};
  /// For https and rediss: the name that the server's certificate must have.
  std::string tls_name{};
};

/// Reads a port on loopback, "HOST:PORT", "unix:PATH", "http://HOST[:PORT][/PATH]" or
/// "redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE]", and those URLs with https and rediss. Throws
/// `std::invalid_argument` with what was expected.
server_url parse_server(std::string_view text);

}  // namespace weft::compare
