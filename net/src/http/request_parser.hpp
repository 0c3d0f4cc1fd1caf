// Reads requests off a connection. The source file is the only one that knows Boost.Beast.
#pragma once

#include <weft/net/connection.hpp>
#include <weft/net/http/limits.hpp>
#include <weft/net/http/request.hpp>

#include <string>
#include <string_view>

namespace weft::http::detail {

/// Thrown for a request that gets an error, after which the connection is closed.
struct refusal {
  int status;
  std::string cause;
};

enum class next_request : unsigned char {
  none,  ///< The client has left or been idle for too long, or the server is draining.
  last,
  keep_alive,
};

/// Reads the next request into `into`. Throws `refusal` if it is a bad one.
next_request read_request(net::connection& client, const limits& bounds, request& into);

std::string_view reason_phrase(int status) noexcept;

}  // namespace weft::http::detail
