// Our HTTP/2 client against our server.
#include "support/http2.hpp"
#include <weft/net/http/proxy.hpp>
#include "support/certificates.hpp"
#include "support/variants.hpp"

namespace weft::test {
namespace {

http::router usual_http2_routes() {
  http::router routes;
  routes.post("/echo", [](const auto& request, auto& reply) { reply.write(request.body()); })
      .add("POST", "/pieces", http::streamed{}, echo_pieces)
      .get("/header/{name}",
           [](const auto& request, auto& reply) {
             reply.add_header("Keep-Alive", "forbidden in HTTP/2");
             reply.add_header("X-Version", request.is_http2() ? " two " : "one");
             reply.write(request.header(request.parameter("name")).value_or("none"));
           })
      .get("/cut", [](const auto& /*request*/, auto& reply) {
        reply.write("a part");
        reply.flush().value();
        reply.abort();
      });
  return routes;
}

TEST_CASE("HTTP/2: requests from all cores share connections, with the usual routes", "[net]") {
  NEEDS_HTTP2();
  on_all_variants([] {
    const web_server server(usual_http2_routes());
    http::client client(by_http2());
    in_parallel(8, [&](unsigned index) {
      const std::string body = patterned(std::size_t{index} * 20'000);
      const auto answer =
          client.post(server.url(index % 2 == 0 ? "/echo" : "/pieces"), body, "a/b").value();
      EXPECT(answer.is_http2() && answer.body() == body);
    });
    EXPECT(std::cmp_less_equal(server.connections.load(), core_count()));

    const auto cookies = client
                             .fetch({.url = server.url("/header/Cookie"),
                                     .headers = {{"Cookie", "a=1"}, {"cookie", "b=2"}}})
                             .value();
    EXPECT_EQ(cookies.body(), "a=1; b=2");
    EXPECT(cookies.header("x-version") == "two" && !cookies.header("Keep-Alive"));
    EXPECT_EQ(client.get(server.url("/header/Host"))->body(), server.address());
    const auto head = client.fetch({.method = "HEAD", .url = server.url("/header/none")}).value();
    EXPECT(head.content_length() == 4U && head.body().empty());
    EXPECT_EQ(client.get(server.url("/nowhere"))->status(), 404);
    EXPECT_EQ(client.get(server.url("/cut")).error(), http::errc::stream_reset);
  });
}

TEST_CASE("HTTP/2: a refusal or a failed upload ends only its own stream", "[net]") {
  NEEDS_HTTP2();
  on_main_variants([] {
    const web_server server(usual_http2_routes(), {.body_bytes = 100'000, .body_timeout = 5s});
    const stay_on_core one_connection;
    http::client client(by_http2());
    const std::string long_text(200'000, 'a');
    EXPECT_EQ(client.post(server.url("/echo"), long_text, "a/b")->status(), 413);
    const auto endless = [&]() -> http::body_piece { return std::string_view(long_text); };
    EXPECT_EQ(client.fetch({.method = "POST", .url = server.url("/echo"), .body_source = endless})
                  ->status(),
              413);
    EXPECT_EQ(
        client.fetch({.url = server.url("/echo"), .headers = {{"X", long_text.substr(0, 17'000)}}})
            ->status(),
        431);
    EXPECT_EQ(client.get(server.url("/a%00"))->status(), 400);
    EXPECT_EQ(client
                  .fetch({.method = "POST",
                          .url = server.url("/echo"),
                          .body_source = []() -> http::body_piece { return errc::damaged; }})
                  .error(),
              errc::damaged);
    EXPECT_EQ(client
                  .fetch({.method = "POST",
                          .url = server.url("/echo"),
                          .body_source = endless,
                          .content_length = 9})
                  .error(),
              http::errc::wrong_length);
    EXPECT_EQ(client
                  .fetch({.method = "POST",
                          .url = server.url("/echo"),
                          .headers = {{"Expect", "100-continue"}},
                          .body = "fine"})
                  ->body(),
              "fine");
    EXPECT_EQ(server.connections.load(), 1);
  });
}

TEST_CASE("HTTP/2: flow control holds a handler back, and a reset cancels it", "[net]") {
  NEEDS_HTTP2();
  on_main_variants([] {
    std::atomic<std::size_t> written = 0;
    std::atomic<int> cancelled = 0;
    event has_begun;
    http::router routes = usual_http2_routes();
    routes.get("/endless", [&](const auto& /*request*/, auto& reply) {
      do {
        reply.write(std::string(10'000, 'x'));
        written += 10'000;
      } while (reply.flush());
      cancelled += check_cancelled() ? 0 : 1;
    });
    routes.get("/hang", [&](const auto& /*request*/, auto& /*reply*/) {
      has_begun.set();
      cancelled += event().wait().error() == std::errc::operation_canceled ? 1 : 0;
    });
    const web_server server(std::move(routes));
    const stay_on_core one_connection;
    http::client client(by_http2());
    {
      const auto unread = client.open({.url = server.url("/endless")}).value();
      poll_until([&] { return written == 70'000; });
      const std::string body = patterned(500'000);
      EXPECT(client.post(server.url("/pieces"), body, "a/b")->body() == body);
      EXPECT_EQ(written.load(), 70'000);
    }
    poll_until([&] { return cancelled == 1; });
    {
      const auto impatient = spawn([&] { return client.get(server.url("/hang")).error(); });
      has_begun.wait().value();
    }
    poll_until([&] { return cancelled == 2; });
  });
}

TEST_CASE("HTTP/2: a client opens another connection when one has no room, and follows GOAWAY",
          "[net]") {
  NEEDS_HTTP2();
  on_main_variants([] {
    std::atomic<int> arrived = 0;
    std::atomic<int> posts = 0;
    http::router routes;
    routes.get("/meet", [&](const auto& /*request*/, auto& /*reply*/) {
      ++arrived;
      poll_until([&] { return arrived == 10; });
    });
    routes.post("/last", [&](const auto& /*request*/, auto& reply) {
      ++posts;
      reply.close_connection();
    });
    const web_server server(std::move(routes), {.most_streams = 2});
    http::client client(by_http2());
    in_parallel(10, [&](unsigned /*index*/) {
      EXPECT_EQ(client.get(server.url("/meet"))->status(), 200);
      for (int each = 0; each < 3; ++each)
        EXPECT_EQ(client.post(server.url("/last"), "", "a/b")->status(), 200);
    });
    EXPECT_EQ(posts.load(), 30);
  });
}

TEST_CASE("HTTP/2: ALPN chooses it unless either side declines, and a proxy joins the versions",
          "[net]") {
  NEEDS_HTTP2();
  NEEDS_TLS();
  const tls::server secure = tls_server_as("local");
  const tls::client trusting = trusting_client();
  on_main_variants([&] {
    const web_server upstream(usual_http2_routes(), {.most_streams = 0});
    http::client forwarder;
    http::router routes;
    routes.add("*", "/{path...}", http::streamed{}, [&](const auto& request, auto& reply) {
      auto answer =
          forwarder.open(http::forwarded(request, http::url::parse(upstream.url("")).value()));
      http::relay(answer.value(), reply).value();
    });
    for (const std::size_t most_streams : {0U, 8U}) {
      net::entrance door = secure.listen("127.0.0.1:0");
      const std::string url =
          fmt::format("https://localhost:{}/echo", door.source.local_address().port());
      const task<> server = spawn([&] {
        http::serve(std::move(door), {.mobility = is_mobile() ? mobile : pinned}, routes,
                    {.most_streams = most_streams});
      });
      for (const http::version wanted :
           {http::version::automatic, http::version::http1, http::version::http2}) {
        http::client client({.tls = trusting, .version = wanted});
        bool has_given = false;
        const auto answer =
            client.fetch({.method = "POST", .url = url, .body_source = [&]() -> http::body_piece {
                            return std::exchange(has_given, true)
                                       ? std::nullopt
                                       : std::optional<std::string_view>("text");
                          }});
        if (wanted == http::version::http2 && most_streams == 0) {
          EXPECT(!answer);
          continue;
        }
        EXPECT_EQ(answer->body(), "text");
        EXPECT_EQ(answer->is_http2(), most_streams > 0 && wanted != http::version::http1);
      }
    }
    EXPECT(with_timeout(5s, [&] { return trusting.connect(upstream.address()); }).error() !=
           std::errc::timed_out);
    EXPECT_EQ(http::client(by_http2()).get(upstream.url("/")).error(), http::errc::no_http2);
  });
}

}  // namespace
}  // namespace weft::test
