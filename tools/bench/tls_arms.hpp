// Arms in which weft or nginx speaks TLS 1.3 on one core, with the same certificate and cipher.
#pragma once

#include "row.hpp"

#include <cstdint>

namespace weft::bench {

enum class tls_peer : std::uint8_t { weft, nginx };

/// These give the figures of `under_load`. In the second, each request has a full handshake.
measurement https_requests(tls_peer which);
measurement https_handshakes(tls_peer which);

/// Gives the figure of `holding_connections`.
measurement idle_https(tls_peer which);

/// Requests come in by HTTPS, and go on to a weft-httpd by HTTP over connections that are kept.
measurement through_gateway(tls_peer which);

}  // namespace weft::bench
