// The HTTP server's own metrics.
#include <weft/net/http/server.hpp>
#include <weft/reactor/metrics.hpp>
#include "support/metrics_text.hpp"
#include "support/sockets.hpp"
#include "support/variants.hpp"

namespace weft::test {
namespace {

TEST_CASE("requests are counted and timed by route pattern and class of status", "[net]") {
  on_plain_runtime([] {
    http::router routes;
    routes.get("/metered/{id}", [](const http::request& request, http::response& reply) {
      const std::string& id = request.parameter("id");
      if (id == "slow") sleep_for(3ms).value();
      if (id == "gone") reply.fail(410, "gone");
      if (id == "cut") reply.flush().value();
      if (id == "cut") throw std::system_error(make_error_code(std::errc::operation_canceled));
    });
    const test_server server(
        {}, [&](net::connection& client) { http::serve_connection(client, routes); });
    const std::string before = metrics::text();
    std::string requests;
    for (const char* path :
         {"/metered/1", "/metered/slow", "/elsewhere", "/metered/gone", "/metered/cut"}) {
      requests += fmt::format("GET {} HTTP/1.1\r\nHost: x\r\n\r\n", path);
    }
    exchange(server.connect(), requests);
    exchange(server.connect(), "nonsense\r\n\r\n");

    const std::string after = metrics::text();
    const auto added = [&](std::string_view name, std::string_view labels) {
      const std::string series = fmt::format("weft_http_{}{{{}}}", name, labels);
      return sample_in(after, series) - std::fmax(sample_in(before, series), 0);
    };
    const std::string route = R"(method="GET",route="/metered/{id}",status=)";
    EXPECT_EQ(added("requests_total", route + R"("2xx")"), 2.0);
    EXPECT_EQ(added("requests_total", route + R"("4xx")"), 1.0);
    EXPECT_EQ(added("requests_total", route + R"("5xx")"), 1.0);
    EXPECT_EQ(added("requests_total", R"(method="any",route="none",status="4xx")"), 2.0);
    EXPECT_EQ(added("request_duration_seconds_count", route + R"("2xx")"), 2.0);
    EXPECT(added("request_duration_seconds_sum", route + R"("2xx")") >= 0.003);
    EXPECT(added("request_duration_seconds_bucket", route + R"("2xx",le="0.0025")") <= 1);
    EXPECT(after.find("/elsewhere") == std::string::npos);
  });
}

}  // namespace
}  // namespace weft::test
