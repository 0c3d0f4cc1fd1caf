// The two halves of passing a request on to another server.
#pragma once

#include <weft/net/http/client.hpp>
#include <weft/net/http/request.hpp>
#include <weft/net/http/response.hpp>

namespace weft::http {

/// Makes the request that passes `incoming` on to `upstream`, whose own target is not used. It
/// takes its body from `incoming`, which must outlive the response.
///
/// Headers that concern only one connection are left out, and so is Host. X-Forwarded-For, -Host
/// and -Proto say what this server has seen. What the client itself claims in such headers is
/// dropped.
client_request forwarded(const request& incoming, const url& upstream);

/// Passes on the status, the headers and the body, piece by piece. After a failure the client
/// cannot take the response for complete: it gets a 502 or 504 if nothing has been sent yet.
result<void> relay(client_response& answer, response& reply);

}  // namespace weft::http
