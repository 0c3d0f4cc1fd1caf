// Checks and answers the request that opens a WebSocket.
#pragma once

#include <weft/net/http/websocket.hpp>

#include <optional>
#include <string>

namespace weft::http::detail {

/// If the request is fit, this adds the headers that accept it, and returns the subprotocol, which
/// may be empty. Otherwise it makes `reply` a refusal.
std::optional<std::string> agree_on_websocket(const request& incoming, response& reply,
                                              const websocket_options& options);

}  // namespace weft::http::detail
