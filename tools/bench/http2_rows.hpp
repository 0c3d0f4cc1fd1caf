// The rows about HTTP/2 and gRPC.
#pragma once

#include "row.hpp"

namespace weft::bench {

row http2_row();
row http2_16_row();
row grpc_row();
row hot_stream_row();

}  // namespace weft::bench
