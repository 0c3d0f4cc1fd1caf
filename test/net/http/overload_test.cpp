// Shedding requests that have waited too long, and the budget for bodies.
#include <weft/core/event.hpp>
#include <weft/net/http/client.hpp>
#include <weft/net/http/websocket.hpp>
#include <weft/net/shedder.hpp>
#include "support/variants.hpp"
#include "support/web.hpp"

#include <sys/socket.h>

namespace weft::test {
namespace {

std::string upload_of(std::size_t declared, std::size_t sent) {
  return fmt::format("POST / HTTP/1.1\r\nHost: a\r\nContent-Length: {}\r\n\r\n{}", declared,
                     std::string(sent, 'x'));
}

/// Reads a response that has a body of one line, and returns its head.
std::string next_head(net::connection& server) {
  std::string head;
  for (std::string line; !(line = server.read_line(1000).value()).empty();) head += line + "\n";
  server.read_line(1000).value();
  return head;
}

http::router counting_bodies(std::atomic<int>& handled) {
  http::router routes;
  routes.post("/", [&](const http::request& request, http::response& reply) {
    ++handled;
    reply.print("{}\n", request.body().size());
  });
  return routes;
}

TEST_CASE("a request's wait counts from when it reached the host, and not from when it was read",
          "[net]") {
  on_main_variants([] {
    auto [near, far] = connected_pair();
    net::connection client(std::move(far));
    const net::shedder impatient(client, 2ms);
    const net::shedder patient(client, 1h);
    // The kernel takes a moment to begin stamping.
    poll_until([&] {
      const time_point before = now();
      near.write_all("request\n").value();
      const time_point sent = now();
      sleep_for(5ms).value();
      client.read_line(100).value();
      EXPECT(impatient.arrived() > before - 1ms);
      return impatient.arrived() < sent + 1ms;
    });
    EXPECT(impatient.refuses() && !patient.refuses());
  });
}

TEST_CASE("over a Unix socket, the wait counts from when the reader became ready", "[net]") {
  on_plain_runtime([] {
    std::array<int, 2> ends{};
    EXPECT_EQ(::socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), 0);
    net::socket near = net::socket::adopt(descriptor(ends[0])).value();
    net::connection client(net::socket::adopt(descriptor(ends[1])).value());
    const net::shedder late(client, 1h);
    sleep_for(3ms).value();
    const time_point before = now();
    near.write_all("request\n").value();
    client.read_line(100).value();
    EXPECT(late.arrived() >= before && late.arrived() <= now());
  });
}

TEST_CASE(
    "a request that has waited too long gets 503 without its handler, and its connection goes on",
    "[net]") {
  on_plain_runtime([] {
    std::atomic<int> handled{0};
    http::router routes = counting_bodies(handled);
    routes.get("/slow", [](const http::request& request, http::response& reply) {
      sleep_until(request.arrived() + 301ms).value();
      reply.write("\n");
    });
    routes.get("/queued", [](const http::request& request, http::response& reply) {
      EXPECT(!reply.shed_if_late());
      sleep_until(request.arrived() + 301ms).value();
      EXPECT(reply.shed_if_late());
    });
    const web_server server(routes, {.shed_after = 300ms});
    net::connection client(server.connect());
    client.write("GET /slow HTTP/1.1\r\nHost: a\r\n\r\n" + upload_of(5, 5));
    EXPECT(next_head(client).starts_with("HTTP/1.1 200"));
    const std::string shed = next_head(client);
    EXPECT(shed.starts_with("HTTP/1.1 503") && has(shed, "Retry-After: 1\n"));
    EXPECT_EQ(handled.load(), 0);
    client.write(upload_of(5, 5));
    EXPECT(next_head(client).starts_with("HTTP/1.1 200"));
    client.write("GET /queued HTTP/1.1\r\nHost: a\r\n\r\n");
    const std::string late = next_head(client);
    EXPECT(late.starts_with("HTTP/1.1 503") && has(late, "Retry-After: 1\n"));
  });
}

TEST_CASE("a body takes room for what has come, and not for what may come", "[net]") {
  on_plain_runtime([] {
    std::atomic<int> handled{0};
    const web_server server(counting_bodies(handled), {.total_body_bytes = 2 << 20});
    std::vector<std::unique_ptr<net::connection>> paused;
    for (int each = 0; each < 30; ++each) {
      net::connection& client =
          *paused.emplace_back(std::make_unique<net::connection>(server.connect()));
      client.write("POST / HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n7000\r\n" +
                   std::string(0x7000, 'x'));
      EXPECT(client.flush());
    }
    sleep_for(700ms).value();
    for (const auto& client : paused) {
      client->write("\r\n0\r\n\r\n");
      EXPECT(next_head(*client).starts_with("HTTP/1.1 200"));
    }
  });
}

TEST_CASE("clients that do not read their responses cannot keep the budget", "[net]") {
  on_plain_runtime([] {
    std::atomic<int> handled{0};
    http::router routes = counting_bodies(handled);
    routes.add("PUT", "/", [&](const http::request& request, http::response& reply) {
      ++handled;
      do reply.write(request.body());
      while (reply.flush());
    });
    const web_server server(routes, {.total_body_bytes = 200'000});
    std::vector<net::socket> deaf;
    for (int each = 1; each <= 2; ++each) {
      deaf.emplace_back(server.connect())
          .write_all("PUT" + upload_of(116'000, 116'000).substr(4))
          .value();
      poll_until([&] { return handled == each; });
    }
    net::connection quick(server.connect());
    quick.write(upload_of(50'000, 50'000));
    EXPECT(next_head(quick).starts_with("HTTP/1.1 200"));
  });
}

TEST_CASE("bodies wait for room, and none is lost", "[net]") {
  on_main_variants([] {
    std::atomic<int> inside{0};
    http::router routes;
    routes.post("/", [&](const http::request& request, http::response& reply) {
      EXPECT(++inside <= 2);
      sleep_for(1ms).value();
      reply.write(request.body());
      --inside;
    });
    const web_server server(routes, {.total_body_bytes = 200'000});
    http::client client;
    const std::string body = patterned(100'000);
    in_parallel(8, [&](unsigned /*index*/) {
      const auto answer = client.post(server.url("/"), body, "text/plain");
      EXPECT(answer->status() == 503 || answer->body() == body);
    });
  });
}

TEST_CASE("slow clients keep at most half of the budget from one that waits", "[net]") {
  on_plain_runtime([] {
    std::atomic<int> handled{0};
    const web_server server(counting_bodies(handled), {.total_body_bytes = 400'000});
    std::vector<std::unique_ptr<net::connection>> slow;
    for (int each = 0; each < 8; ++each) {
      // The last four send too little to take any room.
      const std::size_t sent = each < 4 ? 99'999 : 10'000;
      net::connection& client =
          *slow.emplace_back(std::make_unique<net::connection>(server.connect()));
      EXPECT(client.write(upload_of(100'000, sent)) && client.flush());
    }
    sleep_for(100ms).value();
    net::connection quick(server.connect());
    for (const std::size_t size : {10UL, 200'000UL}) {
      quick.write(upload_of(size, size));
      EXPECT(next_head(quick).starts_with("HTTP/1.1 200"));
    }
    int finished = 0;
    for (std::size_t each = 0; each < slow.size(); ++each) {
      slow[each]->write(std::string(each < 4 ? 1 : 90'000, 'x'));
      const std::string head = next_head(*slow[each]);
      finished += head.starts_with("HTTP/1.1 200") ? 1 : 0;
      EXPECT(head.starts_with("HTTP/1.1 200") ||
             (each < 4 && has(head, "503") && has(head, "Retry-After")));
    }
    EXPECT(finished >= 6 && handled == finished + 2);
  });
}

TEST_CASE("an unfinished WebSocket message gives up its room to a client that waits", "[net]") {
  on_plain_runtime([] {
    std::atomic<int> handled{0};
    event was_refused;
    http::router routes = counting_bodies(handled);
    routes.get("/", [&](auto& request, auto& reply) {
      auto client = http::websocket::accept(request, reply);
      if (client && client->receive().error() == std::errc::no_buffer_space) was_refused.set();
    });
    const web_server server(routes, {.total_body_bytes = 60'000});
    net::socket stalled = server.connect();
    const std::string upgrade =
        "GET / HTTP/1.1\r\nHost: a\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
        "Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n";
    stalled.write_all(upgrade + "\r\n\x82\xFE\xEA\x60mask" + std::string(59'000, 'x')).value();
    net::connection quick(server.connect());
    quick.write(fmt::format("{}Content-Length: 1\r\n\r\nx", upgrade));
    EXPECT(next_head(quick).starts_with("HTTP/1.1 400"));
    poll_until([&] {
      quick.write(upload_of(50'000, 50'000));
      EXPECT(next_head(quick).starts_with("HTTP/1.1 200"));
      return was_refused.is_set();
    });
    EXPECT(has(read_to_end(stalled), "\x03\xF5the server has no room"));
  });
}

}  // namespace
}  // namespace weft::test
