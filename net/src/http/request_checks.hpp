// What a server checks in the head of a request, in either version of HTTP.
#pragma once

#include <weft/net/http/request.hpp>

namespace weft::http::detail {

/// Throws `refusal`. If the target is a whole URL, its host replaces the Host header.
void check_target_and_host(request_parts& asked);

/// Whether the client waits for "100 Continue". Throws `refusal` for any other expectation.
bool asks_to_continue(const request_parts& asked);

}  // namespace weft::http::detail
