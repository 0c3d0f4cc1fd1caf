// An HTTP/1.1 server on `net::serve`.
#pragma once

#include <weft/core/detail/function_ref.hpp>
#include <weft/net/http/limits.hpp>
#include <weft/net/http/request.hpp>
#include <weft/net/http/response.hpp>
#include <weft/net/http/router.hpp>
#include <weft/net/serve.hpp>

namespace weft::http {

/// A `router`, or any function of this shape. It runs in the connection's fiber and may suspend. An
/// exception from it is reported, and answered with 500.
using request_handler = weft::detail::function_ref<void(request&, response&)>;

/// Answers one connection's requests in order, until it should be closed.
void serve_connection(net::connection& client, request_handler handler, const limits& bounds = {});

/// Runs `net::serve`, and handles each connection with `serve_connection`.
inline void serve(net::listener source, const net::serve_options& options, request_handler handler,
                  const limits& bounds = {}) {
  net::serve(std::move(source), options,
             [&](net::connection& client) { serve_connection(client, handler, bounds); });
}

inline void serve(std::string_view local, mobility handlers, request_handler handler) {
  serve(net::listen(local), {.mobility = handlers}, handler);
}

}  // namespace weft::http
