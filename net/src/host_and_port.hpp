// Splitting "host:port".
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace weft::net::detail {

struct host_and_port {
  std::string host;  ///< Without brackets.
  std::uint16_t port = 0;

  auto operator<=>(const host_and_port& other) const = default;
};

std::optional<host_and_port> split_host_port(std::string_view untrimmed);

}  // namespace weft::net::detail
