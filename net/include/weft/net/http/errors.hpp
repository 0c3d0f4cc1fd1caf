// Failures that are particular to HTTP and WebSocket.
#pragma once

#include <system_error>

namespace weft::http {

enum class errc {
  bad_url = 1,
  login_in_url,
  bad_method,
  bad_header,
  wrong_length,  ///< A request's body is not as long as was declared.
  malformed,     ///< The peer has broken the protocol.
  incomplete,    ///< The connection has ended before the message had.
  too_many_redirects,
  insecure_redirect,
  no_http2,        ///< HTTP/2 was required, and the server does not speak it.
  stream_reset,    ///< The peer has given up this request of an HTTP/2 connection.
  stream_refused,  ///< The server has not acted on this request, so it is safe to send it again.
};

std::error_code make_error_code(errc code) noexcept;

}  // namespace weft::http

template <>
struct std::is_error_code_enum<weft::http::errc> : std::true_type {};
