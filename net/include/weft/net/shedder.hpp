// Refusing the requests that have waited too long, so that an overloaded server stays quick for the
// others.
#pragma once

#include <weft/core/time.hpp>
#include <weft/net/connection.hpp>

namespace weft::net {

/// Make one for each connection, before its first read. After reading a request, ask `refuses`.
class shedder {
 public:
  shedder(connection& client, time_span longest_wait) noexcept;

  /// When the bytes that were read last reached this host. Over TCP, that includes their time in
  /// the listener's backlog and the socket's buffer. Otherwise it is when the fiber became ready to
  /// read.
  [[nodiscard]] time_point arrived() const noexcept;

  /// Whether `arrival` is longer ago than `longest_wait`. The metrics count each true as a request
  /// shed.
  [[nodiscard]] bool refuses(time_point arrival) const noexcept;
  [[nodiscard]] bool refuses() const noexcept { return refuses(arrived()); }

 private:
  const socket& client_;
  duration longest_wait_;
};

}  // namespace weft::net
