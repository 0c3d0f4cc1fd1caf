// The algorithms that WebSocket needs, from Boost.Beast.
//
// Beast's own WebSocket stream does not fit: its blocking calls cannot read and write at once, and
// the others need Asio's executors. wslay would, but conda-forge's toolchain does not have it.
#pragma once

#include <string>
#include <string_view>

namespace weft::http::detail {

inline constexpr std::size_t websocket_key_size = 24;

/// Gives Sec-WebSocket-Accept for a Sec-WebSocket-Key, which must have that size.
std::string proof_for(std::string_view key);

bool is_utf8(std::string_view text) noexcept;

}  // namespace weft::http::detail
