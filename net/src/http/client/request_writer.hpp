// Puts a client's request on the wire.
#pragma once

#include <weft/net/http/client.hpp>

#include <string>

namespace weft::http::detail {

/// Returns the request's head. It fails for any text that could change how the request is read.
result<std::string> head_of(const client_request& request, const url& where);

struct sending_outcome {
  std::error_code error{};
  /// Whether the error is that of the body's source, and not that of the connection.
  bool is_of_source = false;
};

/// Sends all of the request. An exception from the body's source passes through.
sending_outcome send_request(net::buffered_writer& server, std::string_view head,
                             const client_request& request, duration patience);

}  // namespace weft::http::detail
