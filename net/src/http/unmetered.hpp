// Serving requests that are not the program's own.
#pragma once

#include <weft/net/http/server.hpp>

namespace weft::http::detail {

/// Does what `serve_connection` does, but leaves the requests out of the metrics.
void serve_unmetered(net::connection& client, request_handler handler, const limits& bounds);

}  // namespace weft::http::detail
