// The size and time limits that an HTTP server sets for its clients.
#pragma once

#include <weft/core/time.hpp>

#include <cstddef>

namespace weft::http {

struct limits {
  /// The most bytes in the request line and the headers together. A larger request gets status 431,
  /// or 414 if the line alone is too long.
  std::size_t header_bytes = std::size_t{16} << 10;
  /// The most bytes in a request's body. A larger one gets status 413.
  std::size_t body_bytes = std::size_t{1} << 20;
  /// The time from a request's first byte to the end of its headers. A slower one gets status 408.
  duration header_timeout = std::chrono::seconds(10);
  /// The time from the end of the headers to the end of the body, or for a streamed body the
  /// longest wait for a piece. A slower request gets status 408.
  duration body_timeout = std::chrono::seconds(30);
  /// How long a connection may be idle between requests before it is closed.
  duration idle_timeout = std::chrono::seconds(60);
  /// How long the client may take to accept the next 64 KiB of a response before the connection is
  /// closed.
  duration write_timeout = std::chrono::seconds(30);
  /// The most bytes in all bodies together that are held whole and are over 16 KiB. Past that, a
  /// client waits or gets status 503. 0 means 64 times `body_bytes`, and at least 64 MiB.
  std::size_t total_body_bytes = 0;
  /// A request that has waited for longer than this since it arrived gets status 503, and its
  /// handler is not called. 0 turns that off.
  duration shed_after{};

  /// The most requests at once on one HTTP/2 connection. One that its client has reset counts until
  /// its handler has ended. 0 turns HTTP/2 off.
  std::size_t most_streams = 128;
  /// How many frames an HTTP/2 client may send in a second that carry no request, such as resets
  /// and pings. Each frame of a response pays for four more. Past that, the connection is closed.
  unsigned control_frames_per_second = 10'000;
};

}  // namespace weft::http
