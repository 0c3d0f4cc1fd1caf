// weft-httpd: a small sharded HTTP server with mobile handlers. It is what weft-compare measures.
#include <weft/weft.hpp>
#include "service.hpp"

int main(int argc, char** argv) {
  weft::command_line options(
      "An HTTP server: GET /, /spin?us=N, /count/KEY, /tally/KEY, /peek/KEY, /ws and /metrics.");
  weft::tls::listen_options where(options, 8080);
  httpd::settings chosen;
  unsigned shed_after_ms = 0;
  options.flag("--background", chosen.has_background,
               "Keep an always-busy background fiber on each core");
  options.option("--shed-after-ms", shed_after_ms,
                 "Answer 503 to a request that has waited this long; 0: never (default: 0)", 0,
                 3'600'000);

  return weft::run(options, argc, argv, [&] {
    chosen.shed_after = std::chrono::milliseconds(shed_after_ms);
    httpd::serve(where.listen(), chosen);
  });
}
