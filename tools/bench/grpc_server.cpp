// weft-bench-grpc: weft's side of the grpc row.
#include <weft/net/grpc/server.hpp>
#include <weft/weft.hpp>

int main(int argc, char** argv) {
  weft::command_line options("A gRPC server with one method, /bench.Echo/Echo, for weft-bench.");
  weft::net::listen_options where(options, 50051);

  return weft::run(options, argc, argv, [&] {
    weft::http::router routes;
    weft::grpc::server methods(routes);
    methods.unary(
        weft::grpc::method<>{"/bench.Echo/Echo"},
        [](const std::string& message, weft::grpc::server_call& /*call*/) { return message; });
    weft::http::serve(where.listen(), {}, routes);
  });
}
