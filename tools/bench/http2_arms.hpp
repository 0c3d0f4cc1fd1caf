// Arms that load a server over HTTP/2, by prior knowledge. In a build without HTTP/2, those for
// weft's servers are unavailable.
#pragma once

#include "row.hpp"
#include "server_arms.hpp"

namespace weft::bench {

struct stream_counts {
  unsigned connections = 1;
  /// How many requests each connection has in flight.
  unsigned streams = 1;
};

/// Works like `weft_server`, for a program that is to speak HTTP/2.
server weft_http2_server(const program& which, unsigned cores = 1,
                         steal_mode steal = steal_mode::off);

/// It answers `GET /`.
server nginx_http2_server();

/// These give the figures of `under_load`, with h2load as the client. The first sends `GET /`, and
/// the second calls /bench.Echo/Echo with a message of 64 bytes.
measurement under_h2load(server target, stream_counts counts);
measurement under_grpc_calls(server target, stream_counts counts);

/// Gives "requests_per_s": the highest rate at which p99 stays within 5 ms, when requests of 200 µs
/// all come over one connection.
measurement over_one_connection(server target);

}  // namespace weft::bench
