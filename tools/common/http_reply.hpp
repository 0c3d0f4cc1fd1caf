// The HTTP reply reader of weft-compare, weft-bench and weft-soak. It finds the parts of a reply,
// and leaves it to each program to say which replies are acceptable.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace weft::tools {

/// What is known of a reply so far. The views point into the input. The status is filled in as soon
/// as its line has arrived, so that a caller can refuse a reply without waiting for the rest.
struct http_reply {
  enum class outcome : std::uint8_t {
    incomplete,  ///< More bytes must arrive.
    complete,
    not_http,   ///< The input does not start with "HTTP/1.".
    malformed,  ///< The status, the length or a chunk's size is not a number in its range.
    no_length,  ///< Only closing the connection could end the body.
  };

  outcome state = outcome::incomplete;
  int status = 0;
  std::string_view status_line{};
  bool chunked = false;
  /// The offset of the body in the input, or 0 until all the headers have arrived.
  std::size_t body_offset = 0;
  /// The body of a complete reply, as it was sent: a chunked one keeps its framing.
  std::string_view body{};
  /// The number of bytes in a complete reply. It is 0 in every other state.
  std::size_t size = 0;
};

/// Reads the reply that `input` starts with, and passes over any interim (1xx) replies before it.
/// A reply to a HEAD request has no body, whatever its headers say. Does not allocate.
http_reply read_http_reply(std::string_view input, bool answers_head = false) noexcept;

}  // namespace weft::tools
