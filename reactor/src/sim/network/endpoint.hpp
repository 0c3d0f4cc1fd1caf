// Socket addresses in the simulated network. Host number N, from 0, is 10.0.0.1 + N and fd00::1 +
// N.
#pragma once

#include <sys/socket.h>
#include <cstdint>
#include <optional>
#include <string>

namespace weft::detail {

struct endpoint {
  // Each of these can stand in `host`.
  static constexpr int any = -1;
  static constexpr int loopback = -2;
  static constexpr int outside = -3;

  /// Gives nothing if it is not a whole address of a known family.
  static std::optional<endpoint> from_native(const sockaddr* native, socklen_t size);

  /// Writes it as a socket of `family` would give it, and returns its size.
  socklen_t to_native(int family, sockaddr_storage& into) const noexcept;

  [[nodiscard]] std::string to_string() const;
  [[nodiscard]] static std::string ipv4_text(int host);

  /// Whether a socket that is bound to this gets what is sent to `target`.
  [[nodiscard]] bool covers(const endpoint& target) const noexcept;

  int version = AF_INET;  ///< It is AF_INET for an IPv4 address in IPv6's form too.
  int host = any;
  std::uint16_t port = 0;
  std::string unix_name{};
};

}  // namespace weft::detail
