#include <weft/net/http/server.hpp>

#include <weft/reactor/runtime.hpp>
#include "support/process.hpp"
#include "support/sockets.hpp"
#include "support/variants.hpp"

namespace weft::test {
namespace {

http::router make_routes() {
  http::router routes;
  routes.get("/", [](auto& /*request*/, auto& reply) { reply.write("ok"); });
  routes.get("/last", [](auto& /*request*/, auto& reply) {
    reply.write("ok");
    reply.close_connection();
  });
  routes.post("/echo", [](auto& request, auto& reply) {
    reply.print("{}{}", request.body(), request.header("x-extra").value_or(""));
  });
  routes.get("/users/{user}/files/{path...}", [](auto& request, auto& reply) {
    reply.print("{}|{}|{}", request.parameter("user"), request.parameter("path"),
                request.query("q").value_or("none"));
  });
  routes.get("/host", [](auto& request, auto& reply) {
    reply.write(request.header("host").value_or("none"));
  });
  routes.get("/stream", [](auto& request, auto& reply) {
    reply.write("first");
    reply.flush().value();
    if (request.query("fail")) throw std::runtime_error("in the middle");
    reply.write("second piece");
  });
  routes.get("/header", [](auto& request, auto& reply) {
    reply.set_status(204);
    reply.add_header(request.query("name").value_or("X-Name"), request.query("value").value_or(""));
  });
  return routes;
}

test_server start_server(const http::limits& bounds = {}) {
  return {{}, [bounds, routes = make_routes()](net::connection& client) {
            http::serve_connection(client, routes, bounds);
          }};
}

/// Without the headers that every response has.
std::string essence(std::string responses) {
  for (const char* name : {"Date: ", "Content-Type: text/plain; charset=utf-8"}) {
    for (auto at = responses.find(name); at != std::string::npos; at = responses.find(name)) {
      responses.erase(at, responses.find('\n', at) + 1 - at);
    }
  }
  return responses;
}

std::string answer_to(const test_server& server, std::string_view request) {
  return essence(exchange(server.connect(), request));
}

std::string get(std::string_view target) {
  return fmt::format("GET {} HTTP/1.1\r\nHost: a\r\n\r\n", target);
}

std::string post(std::string_view headers_and_body) {
  return fmt::format("POST /echo HTTP/1.1\r\nHost: a\r\n{}", headers_and_body);
}

std::string ok(std::string_view body) {
  return fmt::format("HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n{}", body.size(), body);
}

/// The status of the one response to `request`, or 0 if there is not exactly one.
int only_status(const test_server& server, const std::string& request) {
  const std::string response = answer_to(server, request);
  if (!response.starts_with("HTTP/1.1 ") || response.find("\nHTTP/1.1 ") != std::string::npos) {
    return 0;
  }
  return std::stoi(response.substr(9));
}

TEST_CASE("requests are routed, and pipelined ones answered in order", "[net]") {
  on_all_variants([] {
    const test_server server = start_server();
    EXPECT_EQ(answer_to(server, get("/") + get("/users/a%2Fb+/files/x/y%20z?p=1&q=%26+1") +
                                    post("content-length: 2\r\nX-EXTRA:  ! \r\n\r\nhi") +
                                    get("http://a/%75sers/u/files/")),
              ok("ok") + ok("a/b+|x/y z|& 1") + ok("hi!") + ok("u||none"));
  });
}

TEST_CASE("unknown paths and methods, HEAD, and HTTP/1.0", "[net]") {
  on_plain_runtime([] {
    const test_server server = start_server();
    for (const char* target : {"/nothing", "/stream/", "/users//files/x", "/users/u/files"}) {
      EXPECT_EQ(only_status(server, get(target)), 404);
    }
    for (const char* start : {"OPTIONS *", "CONNECT a:80"}) {
      EXPECT_EQ(only_status(server, fmt::format("{} HTTP/1.1\r\nHost: a\r\n\r\n", start)), 404);
    }
    EXPECT(answer_to(server, "DELETE / HTTP/1.1\r\nHost: a\r\n\r\n")
               .starts_with("HTTP/1.1 405 Method Not Allowed\r\nAllow: GET, HEAD\r\n"));
    EXPECT_EQ(answer_to(server, "HEAD / HTTP/1.1\r\nHost: a\r\n\r\n" + get("/")),
              "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n" + ok("ok"));

    const std::string closing =
        "HTTP/1.1 200 OK\r\nContent-Length: 2\r\nConnection: close\r\n\r\nok";
    EXPECT_EQ(answer_to(server, "GET / HTTP/1.0\r\n\r\n" + get("/")), closing);
    EXPECT_EQ(answer_to(server, get("/last") + get("/")), closing);
    EXPECT_EQ(
        answer_to(server, "GET / HTTP/1.1\r\nHost: a\r\nConnection: Close\r\n\r\n" + get("/")),
        closing);
    EXPECT_EQ(
        answer_to(server, "GET / HTTP/1.0\r\nConnection: keep-alive\r\n\r\n" + get("/")),
        "HTTP/1.1 200 OK\r\nContent-Length: 2\r\nConnection: keep-alive\r\n\r\nok" + ok("ok"));
  });
}

TEST_CASE("a route that no client would reach as it was meant is refused", "[net]") {
  for (const char* pattern : {"a", "/{a...}/b", "/a{b}", "/{}", "/{...}", "/{a}/{a}", "/a?x=1"}) {
    CAPTURE(pattern);
    CHECK_THROWS_AS(http::router().get(pattern, nullptr), std::invalid_argument);
  }
  for (const char* method : {"", "GE T", "delete"}) {
    CAPTURE(method);
    CHECK_THROWS_AS(http::router().add(method, "/", nullptr), std::invalid_argument);
  }
  CHECK_NOTHROW(http::router().add("M-SEARCH", "/{a}/a/{b...}", nullptr));
}

TEST_CASE("a streamed body is chunked, or for HTTP/1.0 ended by closing", "[net]") {
  on_main_variants([] {
    const test_server server = start_server();
    EXPECT_EQ(answer_to(server, get("/stream") + get("/")),
              "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
              "5\r\nfirst\r\nc\r\nsecond piece\r\n0\r\n\r\n" +
                  ok("ok"));
    EXPECT_EQ(answer_to(server, "GET /stream HTTP/1.0\r\nConnection: keep-alive\r\n\r\n"),
              "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\nfirstsecond piece");
  });
}

TEST_CASE("HEAD ends an endless stream", "[net]") {
  on_plain_runtime([] {
    const test_server server({}, [](net::connection& client) {
      http::serve_connection(client, [](http::request& /*request*/, http::response& reply) {
        for (;; reply.write("more")) reply.flush().value();
      });
    });
    const std::string head = "HEAD / HTTP/1.1\r\nHost: a\r\n\r\n";
    const std::string answer = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n";
    EXPECT_EQ(answer_to(server, head + head), answer + answer);
  });
}

TEST_CASE("a stream that is cut short by a timeout does not get its last chunk", "[net]") {
  on_plain_runtime([] {
    std::atomic<bool> gave_up{false};
    const auto stream = [&](http::request& /*request*/, http::response& reply) {
      while (reply.flush()) reply.write(std::string(30'000, 'x'));
      gave_up = true;
    };
    const test_server server({}, [&](net::connection& client) {
      http::serve_connection(client, stream, {.write_timeout = 10ms});
    });
    net::connection client(server.connect());
    client.socket().write_all(get("/")).value();
    poll_until([&] { return gave_up.load(); });
    while (client.fill()) {
    }
    EXPECT(!client.buffered().ends_with("0\r\n\r\n"));
  });
}

TEST_CASE("requests that are split at any byte get the same answers", "[net]") {
  const std::string requests =
      "\r\n" + post("Content-Length: 3\r\n\r\nabc") +
      post(
          "Transfer-Encoding: Chunked\r\n\r\n2;x=y\r\nde\r\nA\r\n0123\r\n\r\n89\r\n0\r\n"
          "X-Extra: trailer\r\n\r\n") +
      post("Transfer-Encoding: chunked\r\n\r\n0\r\n\r\n") + "GET / HTTP/1.1\nHost: typed\n\n" +
      get("/");
  const std::string answers = ok("abc") + ok("de0123\r\n\r\n89") + ok("") + ok("ok") + ok("ok");
  on_plain_runtime([&] {
    const test_server server = start_server();
    for (std::size_t split = 1; split < requests.size(); ++split) {
      net::socket client = server.connect();
      client.write_all(requests.substr(0, split)).value();
      sleep_for(300us).value();
      EXPECT_EQ(essence(exchange(std::move(client), requests.substr(split))), answers);
    }
    net::socket client = server.connect();
    for (const char& byte : requests) {
      client.write_all({&byte, 1}).value();
      sleep_for(100us).value();
    }
    EXPECT_EQ(essence(exchange(std::move(client), "")), answers);
  });
}

TEST_CASE("a client that expects 100-continue gets it, unless the body is refused", "[net]") {
  on_plain_runtime([] {
    const test_server server = start_server({.body_bytes = 10});
    net::connection client(server.connect());
    client.write(post("Expect: 100-Continue\r\nContent-Length: 2\r\n\r\n"));
    EXPECT_EQ(*client.read_exactly(25), "HTTP/1.1 100 Continue\r\n\r\n");
    client.write("hi");
    EXPECT_EQ(*client.read_line(100), "HTTP/1.1 200 OK");
    EXPECT_EQ(only_status(server, post("Expect: 100-continue\r\nContent-Length: 11\r\n\r\n")), 413);
    EXPECT_EQ(only_status(server, post("Expect: miracles\r\n\r\n")), 417);
  });
}

TEST_CASE("malformed and ambiguous requests are refused, and nothing after them is read", "[net]") {
  on_plain_runtime([] {
    const test_server server = start_server();
    for (const std::string& request : {
             post("Content-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n"),
             post("Transfer-Encoding: chunked\r\nContent-Length: 5\r\n\r\n0\r\n\r\n"),
             post("Content-Length: 1\r\nContent-Length: 2\r\n\r\nab"),
             post("Content-Length: +1\r\n\r\na"),
             post("Content-Length: 99999999999999999999999\r\n\r\n"),
             post("Content-Length : 1\r\n\r\na"),
             post("Transfer-Encoding: gzip\r\n\r\n"),
             post("Transfer-Encoding: chunked\r\n\r\nz\r\n"),
             post("Transfer-Encoding: chunked\r\n\r\n10000000000000000\r\n\r\n"),
             post("Content-Length: 18446744073709551617\r\n\r\na"),
             post("Transfer-Encoding: chunked\r\n\r\n1\r\nab\r\n0\r\n\r\n"),
             post("Transfer-Encoding: chunked\r\n\r\n1\na\r\n0\r\n\r\n"),
             post("X: a\nContent-Length: 1\r\n\r\na"),
             post("Transfer-Encoding:\r\n chunked\r\n\r\n0\r\n\r\n"),
             post("Transfer-Encoding: chunked\r\n\r\n0\r\n"),
             post("Host: b\r\n\r\n"),
             std::string("POST /echo HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n"),
             std::string("GET / HTTP/1.1\r\n\r\n"),
             std::string("hello\r\n\r\n"),
             get("/%zz"),
             get("/users/a%00b"),
             get("/a b"),
             get("stream"),
             get("*"),
             std::string("CONNECT a HTTP/1.1\r\nHost: a\r\n\r\n"),
             get("/100%?q=1"),
             get("http:///"),
             get("http://user@a/"),
             post("Transfer-Encoding: chunked\r\n\r\n1 1\r\na\r\n0\r\n\r\n"),
         }) {
      if (!EXPECT_EQ(only_status(server, request + get("/")), 400))
        fmt::print(stderr, "{}", request);
    }
    EXPECT_EQ(only_status(server, post("Content-Length: 5\r\n\r\nabc")), 400);
    EXPECT_EQ(only_status(server, post("Transfer-Encoding: gzip, chunked\r\n\r\n0\r\n\r\n")), 501);
    EXPECT_EQ(only_status(server, "GET / HTTP/2.0\r\n\r\n"), 505);
  });
}

TEST_CASE("what RFC 9112 or a browser allows in a query or a chunk line is accepted", "[net]") {
  on_plain_runtime([] {
    const test_server server = start_server();
    const auto query = [&](const char* text) {
      return answer_to(server, get(fmt::format("/users/u/files/?{}", text)));
    };
    EXPECT_EQ(query("q=100%"), ok("u||100%"));
    EXPECT_EQ(query("p=%&q=%zz%41+%4"), ok("u||%zzA %4"));
    EXPECT_EQ(query("q=1#q=2"), ok("u||1"));
    for (const char* line : {"1 ;a=b", "1\t; a = \"b\"", "1 "}) {
      EXPECT_EQ(answer_to(server,
                          post(fmt::format(
                              "Transfer-Encoding: chunked\r\n\r\n{}\r\nx\r\n0 ;z\r\n\r\n", line))),
                ok("x"));
    }
  });
}

TEST_CASE("a host must be well formed, and that of a URL wins over the header", "[net]") {
  on_plain_runtime([] {
    const test_server server = start_server();
    const auto with_host = [](const char* host) {
      return fmt::format("GET /host HTTP/1.1\r\nHost: {}\r\n\r\n", host);
    };
    for (const char* host :
         {"Example.COM", "a_b.:80", "10.0.0.1:", "[::1]:8080", "[fe80::1%25lo]"}) {
      EXPECT_EQ(answer_to(server, with_host(host)), ok(host));
    }
    for (const char* host : {"a b", "", ":80", "a/b", "a@b", "a:b", "a:1:2", "[::1", "[::1]x", "[]",
                             "a<b", "%zz", "[foo]", "..", "a..b"}) {
      EXPECT_EQ(only_status(server, with_host(host)), 400);
    }
    EXPECT_EQ(answer_to(server, get("HTTP://b:81/host?x=/y") + get("/host")), ok("b:81") + ok("a"));
    EXPECT_EQ(answer_to(server, get("http://b?x=/y")), ok("ok"));
    EXPECT(answer_to(server, "GET https://b/host HTTP/1.0\r\n\r\n").ends_with("\r\n\r\nb"));
  });
}

TEST_CASE("a client that slowly sends all of a refused body still gets the refusal", "[net]") {
  on_plain_runtime([] {
    const test_server server = start_server();
    net::socket client = server.connect();
    client.write_all(post("Content-Length: 2000000\r\n\r\n")).value();
    for (int piece = 0; piece < 20; ++piece) {
      sleep_for(80ms).value();  // in all, longer than any other closing connection waits
      EXPECT(client.write_all(std::string(100'000, 'x')));
    }
    EXPECT(read_to_end(client).starts_with("HTTP/1.1 413 "));
  });
}

TEST_CASE("each limit on size has its status", "[net]") {
  on_plain_runtime([] {
    const test_server server = start_server({.header_bytes = 200, .body_bytes = 1000});
    const auto head_of = [](std::size_t size) {
      return post("X: " + std::string(size - post("X: \r\n\r\n").size(), 'x') + "\r\n\r\n");
    };
    const std::string body(1000, 'b');
    const std::string chunked = "Transfer-Encoding: chunked\r\n\r\n3e8\r\n" + body + "\r\n";
    EXPECT_EQ(only_status(server, head_of(200)), 200);
    EXPECT_EQ(only_status(server, head_of(201)), 431);
    EXPECT_EQ(only_status(server, get("/" + std::string(100'000, 'x'))), 414);
    EXPECT_EQ(answer_to(server, post("Content-Length: 1000\r\n\r\n" + body)), ok(body));
    EXPECT_EQ(only_status(server, post("Content-Length: 1001\r\n\r\n")), 413);
    EXPECT_EQ(answer_to(server, post(chunked + "0\r\n\r\n")), ok(body));
    EXPECT_EQ(only_status(server, post(chunked + "1\r\nx\r\n0\r\n\r\n")), 413);
    EXPECT_EQ(only_status(server, post(chunked + "0\r\nX: " + body)), 431);
  });
}

TEST_CASE("slow requests get 408, and an idle connection is closed", "[net]") {
  on_main_variants([] {
    const auto without_finishing = [](const http::limits& bounds, std::string_view bytes) {
      const test_server server = start_server(bounds);
      net::socket client = server.connect();
      client.write_all(bytes).value();
      return essence(read_to_end(client));
    };
    EXPECT(without_finishing({.header_timeout = 1ms}, "GET / HT").starts_with("HTTP/1.1 408 "));
    EXPECT(without_finishing({.body_timeout = 1ms}, post("Content-Length: 2\r\n\r\na"))
               .starts_with("HTTP/1.1 408 "));
    EXPECT_EQ(without_finishing({.idle_timeout = 1ms}, ""), "");
  });
}

TEST_CASE("a handler's text cannot split a header, and its exception gives a 500", "[net]") {
  const ending end =
      process([] {
        runtime({.cores = 1}).run([] {
          const test_server server = start_server();
          EXPECT_EQ(answer_to(server, get("/header?value=fine")),
                    "HTTP/1.1 204 No Content\r\nX-Name: fine\r\n\r\n");
          for (const char* query : {"value=a%0D%0AEvil:+1", "value=a%0AEvil:+1", "value=Evil%00",
                                    "name=Evil:+1%0D%0AX", "name=content-LENGTH&value=Evil"}) {
            const std::string answer =
                answer_to(server, get(fmt::format("/header?{}", query)) + get("/"));
            EXPECT(answer.starts_with("HTTP/1.1 500 ") && answer.ends_with(ok("ok")));
            EXPECT(answer.find("Evil") == std::string::npos);
          }
          net::socket old_client = server.connect();
          old_client.write_all("GET /stream?fail HTTP/1.0\r\n\r\n").value();
          EXPECT_THROWS(std::system_error, read_to_end(old_client));
          EXPECT(answer_to(server, get("/stream?fail") + get("/")).ends_with("5\r\nfirst\r\n"));
        });
      }).wait();
  INFO(end.err);
  CHECK(end.status == 0);
  CHECK(end.says("unhandled exception in an HTTP handler (GET /stream): in the middle"));
}

}  // namespace
}  // namespace weft::test
