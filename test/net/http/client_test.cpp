#include <weft/core/event.hpp>
#include <weft/net/http/client.hpp>
#include <weft/net/http/proxy.hpp>
#include "support/variants.hpp"
#include "support/web.hpp"

namespace weft::test {
namespace {

http::router routes_for_client() {
  http::router routes;
  routes.add("*", "/tell/{rest...}", [](const http::request& request, http::response& reply) {
    reply.print("{} {} {} {}", request.method(), request.target(),
                request.header("X-Secret").value_or("-"), request.body());
  });
  routes.add("*", "/go/{status}", [](const http::request& request, http::response& reply) {
    reply.set_status(std::stoi(request.parameter("status")));
    reply.add_header("Location", request.query("to").value_or(""));
  });
  routes.add("POST", "/echo", http::streamed{}, echo_pieces);
  return routes;
}

/// Answers each connection's first request with `text`, and then closes it.
test_server answering_with(std::string text) {
  return {{}, [text = std::move(text)](net::connection& client) {
            while (!client.read_line(1000).value().empty()) {
            }
            client.write(text);
          }};
}

std::string url_of(const test_server& server) {
  return "http://" + server.address.to_string();
}

/// Gives `piece` so many times.
std::function<http::body_piece()> repeating(std::string_view piece, int times) {
  return [piece, times]() mutable -> http::body_piece {
    if (times-- == 0) return std::nullopt;
    return piece;
  };
}

TEST_CASE("URLs are read as people write them, and references are resolved", "[net]") {
  const auto whole = [](const result<http::url>& found) {
    return found ? found->origin() + found->target : found.error().message();
  };
  CHECK(whole(http::url::parse(" HTTPS://Example.ORG:443?q=a b#top\r\n")) ==
        "https://example.org/?q=a%20b");
  CHECK(whole(http::url::parse("http://[::1]:81/\xC3\xA9%2F")) == "http://[::1]:81/%C3%A9%2F");
  for (const char* bad :
       {"", "example.org", "ftp://a/", "http://", "http://a:0/", "http://a:65536/", "http://a b/",
        "http://unix:80/", "http://a/\r\nEvil: 1"}) {
    CHECK(http::url::parse(bad).error() == http::errc::bad_url);
  }
  CHECK(http::url::parse("http://me:secret@a/").error() == http::errc::login_in_url);

  const http::url base = http::url::parse("https://a/b/c?d").value();
  for (const auto& [reference, expected] : {std::pair("e", "https://a/b/e"),
                                            {"../../e/?f", "https://a/e/?f"},
                                            {"?f", "https://a/b/c?f"},
                                            {"#f", "https://a/b/c?d"},
                                            {"/e", "https://a/e"},
                                            {"//e:1", "https://e:1/"},
                                            {"http://e/f", "http://e/f"},
                                            {".", "https://a/b/"}}) {
    CHECK(whole(base.resolve(reference)) == expected);
  }
  CHECK(http::escape("a/b?c&d=e \xC3~") == "a%2Fb%3Fc%26d%3De%20%C3~");
}

TEST_CASE("fibers on all cores share a client, within its limit of connections", "[net]") {
  on_main_variants([] {
    const web_server server(routes_for_client());
    http::client client({.most_connections = 2});
    in_parallel(12, [&](unsigned index) {
      for (int round = 0; round < 5; ++round) {
        const std::string body = fmt::format("{}.{}", index, round);
        const auto answer =
            client.fetch({.method = "PATCH", .url = server.url("/tell/a b"), .body = body});
        EXPECT_EQ(answer->body(), "PATCH /tell/a%20b - " + body);
      }
    });
    EXPECT(server.connections <= 2 * static_cast<int>(core_count()));
  });
}

TEST_CASE("no text can split a request", "[net]") {
  on_plain_runtime([] {
    const web_server server(routes_for_client());
    http::client client;
    const std::string url = server.url("/tell/");
    for (const http::field& header : {http::field{"A", "b\r\nEvil: 1"},
                                      {"A", "b\nc"},
                                      {"A: b\r\nEvil", "1"},
                                      {"", "a"},
                                      {"content-length", "1"},
                                      {"Transfer-Encoding", "chunked"}}) {
      EXPECT_EQ(client.fetch({.url = url, .headers = {header}}).error(), http::errc::bad_header);
    }
    EXPECT_EQ(client.fetch({.method = "GET / HTTP/1.1\r\nA:", .url = url}).error(),
              http::errc::bad_method);
    EXPECT_EQ(client.get(url + " HTTP/1.1\r\nEvil: 1").error(), http::errc::bad_url);
    EXPECT_EQ(
        client.fetch({.method = "PUT", .url = url, .body = "long", .content_length = 1}).error(),
        http::errc::wrong_length);
    EXPECT_EQ(server.connections.load(), 0);
  });
}

TEST_CASE("each way of framing a response is read, and a broken one is an error", "[net]") {
  on_plain_runtime([] {
    http::client client({.header_bytes = 200, .body_bytes = 10});
    const auto body_in = [&](std::string response, const char* method = "GET") {
      const test_server server = answering_with(std::move(response));
      const auto answer = client.fetch({.method = method, .url = url_of(server)});
      return answer ? answer->body() : answer.error().message();
    };
    const std::string fine = "HTTP/1.1 200 OK\r\n";
    EXPECT_EQ(body_in(fine + "Content-Length: 2\r\n\r\nhi"), "hi");
    EXPECT_EQ(body_in("HTTP/1.1 103 Early\r\n\r\nHTTP/1.0 200\r\n\r\nto the end"), "to the end");
    EXPECT_EQ(
        body_in(fine + "Transfer-Encoding: chunked\r\n\r\n1\r\nh\r\n1;x\r\ni\r\n0\r\nA: b\r\n\r\n"),
        "hi");
    EXPECT_EQ(body_in(fine + "Content-Length: 999\r\n\r\n", "HEAD"), "");
    EXPECT_EQ(body_in("HTTP/1.1 304 Same\r\nContent-Length: 999\r\n\r\n"), "");

    const auto fails_with = [&](auto code, std::initializer_list<std::string> responses) {
      for (const std::string& each : responses)
        EXPECT_EQ(body_in(each), make_error_code(code).message());
    };
    fails_with(http::errc::incomplete, {"", fine, fine + "Content-Length: 3\r\n\r\nhi",
                                        fine + "Transfer-Encoding: chunked\r\n\r\n1\r\nh\r\n"});
    fails_with(http::errc::malformed,
               {"SSH-2.0\r\n\r\n", "HTTP/1.1 101 Unasked\r\n\r\n",
                fine + "Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n",
                fine + "Transfer-Encoding: gzip\r\n\r\n"});
    fails_with(errc::too_long, {fine + "Content-Length: 11\r\n\r\n", fine + "\r\nelevenbytes",
                                fine + std::string(200, 'a')});
  });
}

TEST_CASE("only an idempotent request is repeated when a kept connection turns out stale",
          "[net]") {
  on_plain_runtime([] {
    std::atomic<int> heard{0};
    // It answers one request, and hangs up on the next.
    const test_server server({}, [&](net::connection& peer) {
      for (const bool answers : {true, false}) {
        while (peer.read_line(1000).has_value() && !peer.buffered().starts_with("\r\n")) {
        }
        if (!peer.read_line(0)) return;
        ++heard;
        if (answers) peer.write("HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n");
      }
    });
    http::client client;
    EXPECT(client.get(url_of(server)) && client.get(url_of(server)));
    EXPECT_EQ(heard.load(), 3);
    EXPECT_EQ(client.post(url_of(server), "", "text/plain").error(), http::errc::incomplete);
    EXPECT_EQ(heard.load(), 4);
  });
}

TEST_CASE("a kept connection is not used once its server has spoken or left, and expires",
          "[net]") {
  on_plain_runtime([] {
    event was_read;
    event has_spoken;
    std::atomic<int> closed{0};
    const test_server server({}, [&](net::connection& peer) {
      while (!peer.read_line(1000).value().empty()) {
      }
      peer.write("HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n");
      peer.flush().value();
      if (!was_read.is_set() && was_read.wait()) {
        peer.write("HTTP/1.1 408 Unasked\r\nContent-Length: 0\r\n\r\n");
        peer.flush().value();
        has_spoken.set();
      }
      if (!peer.fill()) ++closed;
    });
    http::client client({.idle_timeout = 100ms});
    EXPECT(client.get(url_of(server)));
    was_read.set();
    has_spoken.wait().value();
    EXPECT_EQ(client.post(url_of(server), "", "text/plain")->status(), 200);
    poll_until([&] { return closed == 2; });
  });
}

TEST_CASE("redirects are followed only if asked, and secrets stay with their server", "[net]") {
  on_plain_runtime([] {
    const web_server first(routes_for_client());
    const web_server second(routes_for_client());
    http::client client;
    const auto post_via = [&](int status, const std::string& to, unsigned redirects = 1) {
      return client.fetch({.method = "POST",
                           .url = first.url(fmt::format("/go/{}?to={}", status, http::escape(to))),
                           .headers = {{"X-Secret", "s"}},
                           .body = "b",
                           .redirects = redirects});
    };
    EXPECT_EQ(post_via(302, "/tell/", 0)->status(), 302);
    EXPECT_EQ(post_via(303, "../tell/x")->body(), "GET /tell/x s ");
    EXPECT_EQ(post_via(307, "/tell/")->body(), "POST /tell/ s b");
    EXPECT_EQ(post_via(308, second.url("/tell/"))->body(), "POST /tell/ - b");
    EXPECT_EQ(post_via(307, "", 5).error(), http::errc::too_many_redirects);
    EXPECT_EQ(post_via(301, "file:///etc/passwd").error(), http::errc::bad_url);
  });
}

TEST_CASE("a body streams out while its echo streams back", "[net]") {
  const std::string piece = patterned(100'003);
  on_main_variants([&] {
    const web_server server(routes_for_client());
    http::client client;
    const int times = scaled(120);  // That is more than the sockets hold.
    const std::uint64_t size = piece.size() * static_cast<std::uint64_t>(times);
    auto answer = client.open({.method = "POST",
                               .url = server.url("/echo"),
                               .body_source = repeating(piece, times),
                               .content_length = is_mobile() ? std::optional(size) : std::nullopt});
    std::string back;
    while (const auto next = answer->read_body().value()) back += *next;
    EXPECT_EQ(back.size(), size);
    EXPECT(back.starts_with(piece) && back.ends_with(piece));
  });
}

TEST_CASE("a server that says yes before it has read the body still gets all of it", "[net]") {
  on_plain_runtime([] {
    const std::string body = patterned(6'000'000);
    std::string arrived;
    event has_read;
    const test_server server({}, [&](net::connection& peer) {
      while (!peer.read_line(1000).value().empty()) {
      }
      peer.write("HTTP/1.1 202 Accepted\r\nContent-Length: 0\r\n\r\n");
      peer.flush().value();
      sleep_for(5ms).value();
      if (auto whole = peer.read_exactly(body.size())) arrived = std::move(*whole);
      has_read.set();
    });
    http::client client;
    EXPECT_EQ(client.post(url_of(server), body, "text/plain")->status(), 202);
    has_read.wait().value();
    EXPECT(arrived == body);
  });
}

TEST_CASE("a request that is passed on keeps its body, however its length was spelt", "[net]") {
  on_plain_runtime([] {
    const web_server upstream(routes_for_client());
    http::client client;
    http::router routes;
    routes.add("*", "/{path...}", http::streamed{}, [&](const auto& request, auto& reply) {
      const http::url where = http::url::parse(upstream.url("/")).value();
      auto answer = client.open(http::forwarded(request, where)).value();
      http::relay(answer, reply).value();
    });
    const web_server proxy(routes);
    for (const char* rest :
         {"Content-Length: 5, 5\r\n\r\nhello", "Content-Length: 005\r\n\r\nhello",
          "Transfer-Encoding: Chunked\r\n\r\n5\r\nhello\r\n0\r\n\r\n"}) {
      net::connection caller(proxy.connect());
      caller.print("PUT /tell/ HTTP/1.1\r\nHost: a\r\nConnection: close\r\n{}", rest);
      while (caller.fill()) {
      }
      EXPECT(has(caller.buffered(), "PUT /tell/ - hello"));
    }
  });
}

TEST_CASE("a source that fails or has another length fails the request, and the server sees that",
          "[net]") {
  on_plain_runtime([] {
    std::atomic<int> handled{0};
    http::router routes;
    routes.post("/", [&](auto& /*request*/, auto& /*reply*/) { ++handled; });
    const web_server server(routes, {.body_bytes = 100});
    http::client client;
    const auto post = [&](std::function<http::body_piece()> source,
                          std::optional<std::uint64_t> length) {
      return client.fetch({.method = "POST",
                           .url = server.url("/"),
                           .body_source = std::move(source),
                           .content_length = length});
    };
    EXPECT_EQ(post(repeating("ab", 2), 5).error(), http::errc::wrong_length);
    EXPECT_EQ(post(repeating("ab", 3), 4).error(), http::errc::wrong_length);
    EXPECT_EQ(post([] { return http::body_piece(errc::damaged); }, std::nullopt).error(),
              errc::damaged);
    EXPECT_THROWS(std::domain_error,
                  post([]() -> http::body_piece { throw std::domain_error("no"); }, 1));
    EXPECT_EQ(post(repeating("an endless body", -1), std::nullopt)->status(), 413);
    EXPECT_EQ(handled.load(), 0);
  });
}

TEST_CASE("a request ends with its fiber's deadline or cancellation, or the server's silence",
          "[net]") {
  on_main_variants([] {
    const net::listener deaf = net::listen("127.0.0.1:0");
    const std::string url = "http://" + deaf.local_address().to_string();
    http::client client;
    EXPECT_EQ(with_timeout(2ms, [&] { return client.get(url); }).error(), std::errc::timed_out);
    auto waiting =
        spawn([&] { return client.post(url, std::string(100'000, 'x'), "text/plain").error(); });
    sleep_for(1ms).value();
    waiting.cancel();
    EXPECT_EQ(waiting.join(), std::errc::operation_canceled);
    http::client impatient({.silence_timeout = 2ms});
    EXPECT_EQ(impatient.get(url).error(), std::errc::timed_out);
    EXPECT_EQ(
        impatient.fetch({.method = "PUT", .url = url, .body_source = repeating("abc", 3)}).error(),
        std::errc::timed_out);
  });
}

}  // namespace
}  // namespace weft::test
