// The versions of HTTP that a client can ask for.
#pragma once

#include <cstdint>

namespace weft::http {

enum class version : std::uint8_t {
  automatic,  ///< HTTP/2 for https if the server offers it, and otherwise HTTP/1.1.
  http1,
  http2,  ///< Also without TLS, where the client must know that the server speaks it.
};

/// False in a build with `-Dhttp2=disabled`, which speaks only HTTP/1.1 and has no gRPC.
bool http2_available() noexcept;

}  // namespace weft::http
