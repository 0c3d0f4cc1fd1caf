// What a handler can do besides answering a whole request with a whole response.
#include <weft/core/select.hpp>
#include <weft/net/endings.hpp>
#include <weft/net/http/client.hpp>
#include <weft/net/http/event_stream.hpp>
#include <weft/net/http/folder.hpp>
#include "support/process.hpp"
#include "support/variants.hpp"
#include "support/web.hpp"

#include <sys/stat.h>
#include <filesystem>

namespace weft::test {
namespace {

std::string request_for(std::string_view start, std::string_view rest = "\r\n") {
  return fmt::format("{} HTTP/1.1\r\nHost: a\r\n{}", start, rest);
}

void read_through(net::connection& peer, std::string_view text) {
  while (!has(peer.buffered(), text)) peer.fill().value();
  peer.consume(peer.buffered().find(text) + text.size());
}

TEST_CASE("a streamed body reaches its handler piece by piece, and its faults get their status",
          "[net]") {
  on_plain_runtime([] {
    http::router routes;
    routes.add("POST", "/echo", http::streamed{}, echo_pieces);
    routes.add("POST", "/drop", http::streamed{.body_bytes = 10}, [](auto& request, auto& reply) {
      while (request.read_body().value()) {
      }
      reply.write("dropped");
    });
    routes.add("POST", "/deny", http::streamed{},
               [](auto& /*request*/, auto& reply) { reply.fail(403, "no"); });
    const web_server server(routes, {.body_bytes = 1, .body_timeout = 50ms});

    net::connection client(server.connect());
    client.write(request_for("POST /echo", "Content-Length: 6\r\nExpect: 100-continue\r\n\r\n"));
    read_through(client, "100 Continue");
    client.write("abc");
    read_through(client, "3\r\nabc\r\n");
    client.write("def" + request_for("POST /deny", "Content-Length: 4\r\n\r\nGET ") +
                 request_for("POST /drop"));
    for (const char* next : {"def\r\n0\r\n", "403", "dropped"}) read_through(client, next);

    const auto answer_to = [&](const char* start, const char* rest) {
      return exchange(server.connect(), request_for(start, rest));
    };
    const std::string denied =
        answer_to("POST /deny", "Content-Length: 4\r\nExpect: 100-continue\r\n\r\n");
    EXPECT(denied.starts_with("HTTP/1.1 403") && has(denied, "Connection: close"));
    EXPECT(answer_to("POST /drop", "Content-Length: 11\r\n\r\n").starts_with("HTTP/1.1 413"));
    EXPECT(answer_to("POST /drop", "Transfer-Encoding: chunked\r\n\r\n1\r\na\r\na\r\n")
               .starts_with("HTTP/1.1 413"));
    EXPECT(answer_to("POST /drop", "Content-Length: 5\r\n\r\nabc").starts_with("HTTP/1.1 400"));
    EXPECT(answer_to("POST /echo", "Content-Length: 5\r\n\r\nabc").ends_with("3\r\nabc\r\n"));
    client.write(request_for("POST /drop", "Content-Length: 5\r\n\r\nabc"));
    read_through(client, "408");
  });
}

TEST_CASE("a declared length is sent for HEAD and for a stream, and must be kept", "[net]") {
  on_plain_runtime([] {
    http::router routes;
    routes.get("/{text}", [](const http::request& request, http::response& reply) {
      reply.set_content_length(4);
      if (request.method() == "HEAD") return;
      if (request.query("stream")) reply.flush().value();
      reply.write(request.parameter("text"));
    });
    const web_server server(routes);
    http::client client;
    EXPECT(client.fetch({.method = "HEAD", .url = server.url("/x")})->content_length() == 4U);
    const auto streamed = client.get(server.url("/four?stream"));
    EXPECT(streamed->body() == "four" && streamed->content_length() == 4U);
    for (const std::string path : {"/two", "/seven"}) {
      EXPECT_EQ(client.get(server.url(path))->status(), 500);
      EXPECT_EQ(client.get(server.url(path + "?stream")).error(), http::errc::incomplete);
    }
  });
}

TEST_CASE("wrappers run around every request, and can refuse it or vouch for it", "[net]") {
  on_plain_runtime([] {
    std::string record;
    http::router routes;
    routes.wrap([&](http::request& request, http::response& reply, http::router::next_step next) {
      next();
      record += fmt::format("[{} {}]", request.route(), reply.status());
    });
    routes.wrap([](http::request& request, http::response& reply, http::router::next_step next) {
      if (request.route() == "/admin") return reply.fail(401, "no");
      request.set_header("X-User", "checked");
      next();
    });
    routes.get("/admin", [](auto& /*request*/, auto& reply) { reply.write("secret"); });
    routes.get("/me", [](const http::request& request, http::response& reply) {
      reply.print("{} {}", request.header("x-user").value_or(""),
                  request.peer_address().to_string());
    });
    const web_server server(routes);
    net::socket client = server.connect();
    const std::string own_address = client.local_address()->to_string();
    const std::string answers =
        exchange(std::move(client), request_for("GET /%61dmin") + request_for("GET /none") +
                                        request_for("GET /me", "X-User: forged\r\n\r\n"));
    EXPECT(!has(answers, "secret") && answers.ends_with("checked " + own_address));
    EXPECT_EQ(record, "[/admin 401][ 404][/me 200]");
  });
}

TEST_CASE(
    "a reset ends the waits of a streaming handler and of its fibers, and a half-close does not",
    "[net]") {
  on_main_variants([] {
    std::atomic<int> ended{0};
    event go_on;
    http::router routes;
    routes.get("/", [&](auto& /*request*/, http::response& reply) {
      task<result<void>> earlier = spawn([&] { return go_on.wait(); });
      with_timeout(1h, [&] { spawn([&] { reply.flush().value(); }).join(); });
      if (!go_on.wait() && !earlier.join()) ++ended;
      reply.write("done");
    });
    const web_server server(routes);
    net::connection staying(server.connect());
    staying.stream().write_all(request_for("GET /")).value();
    staying.stream().shutdown_write().value();
    for (const bool finishes_first : {false, true}) {
      net::connection leaving(server.connect());
      leaving.write(request_for("GET /"));
      read_through(leaving, "\r\n\r\n");
      if (finishes_first) leaving.stream().shutdown_write().value();
      sleep_for(1ms).value();
      leaving.reset();
    }
    poll_until([&] { return ended == 2; });
    go_on.set();
    read_through(staying, "done\r\n0\r\n\r\n");
    EXPECT_EQ(ended.load(), 2);
  });
}

TEST_CASE("a handler can select on its client leaving and on the drain", "[net]") {
  on_main_variants([] {
    std::atomic<int> waiting{0};
    std::atomic<int> left{0};
    http::router routes;
    routes.get("/", [&](const http::request& request, http::response& reply) {
      ++waiting;
      select(net::on_peer_left(request.connection(), [&] { ++left; }),
             net::on_drain([&] { reply.write("draining"); }))
          .value();
    });
    web_server server(routes);
    net::socket staying = server.connect();
    net::socket leaving = server.connect();
    for (net::socket* each : {&staying, &leaving}) each->write_all(request_for("GET /")).value();
    poll_until([&] { return waiting == 2; });
    leaving.close();
    poll_until([&] { return left == 1; });
    server.stop();
    EXPECT(read_to_end(staying).ends_with("draining"));
    EXPECT_EQ(with_timeout(1ms, net::wait_for_drain).error(), std::errc::timed_out);
  });
}

TEST_CASE("events keep users' text in their data, and their handler ends with its client",
          "[net]") {
  on_main_variants([] {
    event ended;
    http::router routes;
    routes.get("/", [&](auto& /*request*/, http::response& reply) {
      http::event_stream events(reply, 1ms);
      EXPECT_THROWS(std::invalid_argument, events.send("", {.type = "a\nid: forged"}));
      events.send("a\r\n\nevent: forged\r", {.type = "note", .id = "7"}).value();
      if (!sleep_until(never)) ended.set();
    });
    const web_server server(routes);
    net::connection client(server.connect());
    client.write(request_for("GET /"));
    read_through(client, "Content-Type: text/event-stream");
    read_through(client, "event: note\nid: 7\ndata: a\ndata: \ndata: event: forged\ndata: \n\n");
    read_through(client, ":\n\n");
    client.stream().shutdown_write().value();
    ended.wait().value();
  });
}

TEST_CASE("an event stream that ends between its heartbeats or during one is whole", "[net]") {
  on_main_variants([] {
    http::router routes;
    routes.get("/", [&](auto& /*request*/, http::response& reply) {
      const http::event_stream events(reply, 1us);
      sleep_for(100us).value();
    });
    const web_server server(routes);
    http::client client;
    for (int round = 0; round < 20; ++round) EXPECT(client.get(server.url("/")).has_value());
  });
}

TEST_CASE("a wrapper's headers are on errors too, and one that comes late cuts no file short",
          "[net]") {
  const scratch_folder top;
  top.write("short", "text");
  top.write("long", patterned(300'000));
  on_plain_runtime([&] {
    const http::folder site(top.path());
    std::atomic<int> late{0};
    http::router routes;
    routes.wrap([&](auto& /*request*/, http::response& reply, auto next) {
      reply.add_header("Content-Type", "text/html");
      reply.add_header("X-Before", "1");
      next();
      if (reply.has_sent_head()) ++late;
    });
    routes.get("/refused", [](auto& /*request*/, http::response& reply) {
      reply.add_header("X-Own", "1");
      reply.fail(400, "<no>");
    });
    routes.get("/{path}", [&](auto& request, auto& reply) {
      site.send(request.parameter("path"), request, reply);
    });
    const web_server server(routes);
    http::client client({.most_connections = 1});
    EXPECT_EQ(client.get(server.url("/short"))->body(), "text");
    EXPECT_EQ(client.get(server.url("/long"))->body().size(), 300'000);
    for (const char* path : {"/refused", "/missing", "/no/route"}) {
      const auto answer = client.get(server.url(path));
      EXPECT(answer->status() >= 400 && answer->header("X-Before") && !answer->header("X-Own"));
      EXPECT(answer->header("Content-Type").value_or("").starts_with("text/plain"));
    }
    EXPECT_EQ(late.load(), 2);
  });
}

TEST_CASE("a folder serves its files, and nothing outside it", "[net]") {
  const scratch_folder top;
  const std::string large = patterned(700'001);
  for (const char* name : {"secret", "site/.env"}) top.write(name, "secret");
  top.write("site/docs/index.html", "index");
  top.write("site/large.PNG", large);
  std::filesystem::create_symlink("../secret", top.path() / "site/up");
  std::filesystem::create_symlink(top.path(), top.path() / "site/top");
  std::filesystem::create_symlink("docs/index.html", top.path() / "site/within");
  ::mkfifo((top.path() / "site/pipe").c_str(), 0600);
  CHECK_THROWS_AS(http::folder(top.path() / "none"), std::system_error);
  on_main_variants([&] {
    const http::folder site(top.path() / "site");
    http::router routes;
    routes.get("/{path...}", [&](auto& request, auto& reply) {
      site.send(request.parameter("path"), request, reply);
    });
    const web_server server(routes);
    http::client client;
    for (const std::string& path : std::vector<std::string>{
             "../secret", "%2e%2e%2fsecret", "docs/../../secret", top.path() / "secret", "up",
             "top/secret", ".env", "pipe", "", "large.PNG/x"}) {
      EXPECT_EQ(client.get(server.url("/" + path))->status(), 404);
    }
    EXPECT_EQ(client.get(server.url("/within"))->body(), "index");
    EXPECT_EQ(client.fetch({.url = server.url("/docs"), .redirects = 1})->body(), "index");

    const auto with = [&](const char* name, std::string_view value, const char* method = "GET") {
      return client
          .fetch({.method = method,
                  .url = server.url("/large.PNG"),
                  .headers = {{name, std::string(value)}}})
          .value();
    };
    const http::client_response whole = with("Range", "bytes=1-2,4-5");
    EXPECT(whole.body() == large && whole.header("Content-Type") == "image/png");
    EXPECT(with("A", "b", "HEAD").content_length() == large.size());
    EXPECT_EQ(with("If-None-Match", whole.header("ETag").value_or("")).status(), 304);
    EXPECT(with("Range", "bytes=5-300000").body() == large.substr(5, 299'996));
    EXPECT(with("Range", "bytes=-1").header("Content-Range") == "bytes 700000-700000/700001");
    EXPECT_EQ(with("If-Match", "\"other\"").status(), 412);
    EXPECT_EQ(with("Range", "bytes=700001-").status(), 416);
  });
}

}  // namespace
}  // namespace weft::test
