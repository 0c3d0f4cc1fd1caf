// Puts a client's request on the wire.
#pragma once

#include <weft/net/http/client.hpp>

#include <string>

namespace weft::http::detail {

/// Fails for any text that could change how the request is read.
result<void> check_request(const client_request& request);

/// The first header of that name, or null.
const field* header_in(const client_request& request, std::string_view name) noexcept;

/// What the Content-Length is to say, if there is to be one.
std::optional<std::uint64_t> length_to_declare(const client_request& request) noexcept;

// The rest is for HTTP/1.1, and for a request that has been checked.

std::string head_of(const client_request& request, const url& where);

struct sending_outcome {
  std::error_code error{};
  /// Whether the error is that of the body's source, and not that of the connection.
  bool is_of_source = false;
};

/// Sends all of the request. An exception from the body's source passes through.
sending_outcome send_request(net::buffered_writer& server, std::string_view head,
                             const client_request& request, duration patience);

}  // namespace weft::http::detail
