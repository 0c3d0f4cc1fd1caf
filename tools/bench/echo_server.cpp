// weft-bench-echo: weft's side of the echo row.
#include <weft/weft.hpp>

int main(int argc, char** argv) {
  weft::command_line options("A TCP echo server, for weft-bench.");
  weft::net::listen_options where(options, 7007);

  return weft::run(options, argc, argv, [&] {
    weft::net::serve(where.listen(), {}, [](weft::net::connection& client) {
      while (client.fill()) {
        client.write(client.buffered());
        client.consume(client.buffered().size());
      }
    });
  });
}
