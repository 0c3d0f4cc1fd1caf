#include "http2_rows.hpp"

#include "http2_arms.hpp"

namespace weft::bench {
namespace {

constexpr stream_counts single_streams{.connections = 128, .streams = 1};
constexpr stream_counts many_streams{.connections = 16, .streams = 16};

row h2load_row(const char* name, const char* title, stream_counts counts) {
  return {name,
          title,
          {{"weft", under_h2load(weft_http2_server({"weft-httpd"}), counts)},
           {"nginx", under_h2load(nginx_http2_server(), counts)}},
          {ratio("cpu_us", "weft", "nginx", at_most(1))}};
}

}  // namespace

row http2_row() {
  return h2load_row("http2", "weft-httpd with HTTP/2, CPU per request", single_streams);
}

row http2_16_row() {
  return h2load_row("http2-16", "weft-httpd with 16 streams on each connection, CPU per request",
                    many_streams);
}

row grpc_row() {
  const server ours = weft_http2_server({"weft-bench-grpc"});
  const server theirs = peer_server({"grpc-echo", origin::peers});
  return {"grpc",
          "a unary gRPC echo of 64 bytes, CPU per call, with 1 and 16 streams on each connection",
          {{"weft", under_grpc_calls(ours, single_streams)},
           {"grpc", under_grpc_calls(theirs, single_streams)},
           {"weft-16", under_grpc_calls(ours, many_streams)},
           {"grpc-16", under_grpc_calls(theirs, many_streams)}},
          {ratio("cpu_us", "weft", "grpc", at_most(0.5)),
           ratio("cpu_us", "weft-16", "grpc-16", at_most(0.5))}};
}

row hot_stream_row() {
  const auto with = [](steal_mode steal) {
    return over_one_connection(weft_http2_server({"weft-httpd"}, 2, steal));
  };
  return {"hot-stream",
          "the highest rate of 200 µs requests over one HTTP/2 connection, with p99 within 5 ms",
          {{"off", with(steal_mode::off)}, {"on", with(steal_mode::on)}},
          {ratio("requests_per_s", "on", "off", at_least(1.6))}};
}

}  // namespace weft::bench
