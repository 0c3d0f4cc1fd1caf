// What an HTTP server puts up with.
#pragma once

#include <weft/core/time.hpp>

#include <cstddef>

namespace weft::http {

struct limits {
  /// The request line and the headers together: 431, or 414 if the line alone is too long.
  std::size_t header_bytes = std::size_t{16} << 10;
  /// 413.
  std::size_t body_bytes = std::size_t{1} << 20;
  /// From a request's first byte to the end of its headers: 408.
  duration header_timeout = std::chrono::seconds(10);
  /// From there to the end of its body: 408.
  duration body_timeout = std::chrono::seconds(30);
  /// Between requests: the connection is closed.
  duration idle_timeout = std::chrono::seconds(60);
  /// For the client to take the next 64 KiB of a response: the connection is closed.
  duration write_timeout = std::chrono::seconds(30);
};

}  // namespace weft::http
