// The HTTP/2 server against clients that write their frames by hand, and mean harm or are slow.
#include <weft/reactor/simulation.hpp>
#include "support/http2.hpp"
#include "support/process.hpp"
#include "support/seeds.hpp"

#include <csignal>

namespace weft::test {
namespace {

constexpr std::uint32_t enhance_your_calm = 11;

std::uint32_t cause_in(const std::string& go_away) {
  return frame::number_in(go_away.substr(4, 4));
}

void say_ok(const http::request& /*request*/, http::response& reply) {
  reply.write("ok");
}

void in_virtual_time(body_ref body) {
  simulation({.cores = 2}, {.time_limit = 1h}).run(body);
  REQUIRE(check_findings() > 0);
}

TEST_CASE("HTTP/2: a stream that was reset counts until its handler has ended", "[net]") {
  NEEDS_HTTP2();
  on_main_variants([] {
    std::atomic<unsigned> begun = 0;
    event may_end;
    http::router routes;
    routes.get("/", say_ok).get("/stubborn", [&](const auto& /*request*/, auto& /*reply*/) {
      ++begun;
      const shield regardless;
      may_end.wait().value();
    });
    const web_server server(std::move(routes), {.most_streams = 3});
    frame_client client(server.connect());
    std::uint32_t id = 1;
    for (unsigned each = 1; each <= 20; ++each, id += 2) {
      client.send(frame::get(id, "/stubborn"));
      poll_until([&] { return begun >= std::min(each, 3U); });
      client.send(frame::cancel(id));
    }
    client.send(frame::get(id, "/"));
    client.send({frame_type::ping, 0, 0, "12345678"});
    EXPECT_EQ(client.payload_of(frame_type::ping), "12345678");
    may_end.set();
    EXPECT_EQ(client.payload_of(frame_type::data), "ok");
    EXPECT_EQ(begun.load(), 3);
  });
}

TEST_CASE("HTTP/2: a drain takes requests until the client has heard of it, and finishes them",
          "[net]") {
  NEEDS_HTTP2();
  in_virtual_time([] {
    for (const bool confirms : {true, false}) {
      http::router routes;
      routes.get("/", say_ok).get("/slow", [](const auto& request, auto& reply) {
        sleep_for(3s).value();
        reply.print("{} {}", request.path(), net::draining());
      });
      routes.get("/late", [](const auto& request, auto& /*reply*/) {
        EXPECT_EQ(request.path(), "not begun");
      });
      web_server server(std::move(routes));
      frame_client client(server.connect());
      client.send(frame::get(1, "/slow"));
      sleep_for(1ms).value();
      server.stop();
      const time_point start = now();
      EXPECT_EQ(frame::number_in(client.payload_of(frame_type::go_away).substr(0, 4)), 0x7fffffff);
      const std::string ping = client.payload_of(frame_type::ping);
      client.send(frame::get(3, "/"));
      EXPECT_EQ(client.payload_of(frame_type::data), "ok");
      // The request behind the answer comes too late, so it must not be begun.
      if (confirms)
        client.peer.write(frame{frame_type::ping, frame::is_answer, 0, ping}.bytes() +
                          frame::get(5, "/late").bytes());
      EXPECT_EQ(client.payload_of(frame_type::go_away),
                frame::four_bytes(3) + frame::four_bytes(0));
      EXPECT_EQ((now() - start) / 1s, confirms ? 0 : 1);
      client.send(frame::get(7, "/late"));
      EXPECT_EQ(client.payload_of(frame_type::data), "/slow true");
      EXPECT_EQ(client.payload_of(frame_type::data), "(closed)");
    }
  });
}

TEST_CASE("HTTP/2: each kind of silence has its timeout", "[net]") {
  NEEDS_HTTP2();
  in_virtual_time([] {
    std::optional<time_point> handler_ended;
    http::router routes;
    routes.get("/hang", [&](const auto& /*request*/, auto& /*reply*/) {
      static_cast<void>(event().wait());
      handler_ended = now();
    });
    routes.get("/long",
               [](const auto& /*request*/, auto& reply) { reply.write(patterned(200'000)); });
    const web_server server(std::move(routes));
    const auto seconds_until = [&](frame_type wanted, const frame& sent) {
      frame_client client(server.connect());
      const time_point start = now();
      client.send(sent);
      client.next(wanted);
      return (now() - start) / 1s;
    };
    EXPECT_EQ(seconds_until(frame_type::go_away, {frame_type::settings}), 60);
    EXPECT_EQ(seconds_until(frame_type::go_away, {frame_type::headers, 0, 1, "\x82"}), 10);
    frame unfinished = frame::get(1, "/hang");
    unfinished.flags = frame::ends_headers;
    EXPECT_EQ(seconds_until(frame_type::headers, unfinished), 30);
    EXPECT_EQ(seconds_until(frame_type::reset, unfinished), 35);
    EXPECT_EQ(seconds_until(frame_type::reset, frame::get(1, "/long")), 30);
    EXPECT(!handler_ended);
    EXPECT_EQ(seconds_until(frame_type::go_away, frame::get(1, "/hang")), 90);
    EXPECT(handler_ended);
  });
}

TEST_CASE("HTTP/2: floods of frames that do no work end their connection", "[net]") {
  NEEDS_HTTP2();
  on_main_variants([] {
    http::router routes;
    routes.get("/", say_ok);
    const web_server server(std::move(routes), {.control_frames_per_second = 20});
    const auto cause_after = [&](const auto& make_frames) {
      frame_client client(server.connect());
      std::string flood;
      for (std::uint32_t id = 1; id < 400; id += 2) flood += make_frames(id);
      client.peer.write(flood);
      return cause_in(client.payload_of(frame_type::go_away));
    };
    EXPECT_EQ(cause_after([](std::uint32_t id) {
                return frame::get(id, "/").bytes() + frame::cancel(id).bytes();
              }),
              enhance_your_calm);
    EXPECT_EQ(
        cause_after([](auto /*id*/) { return frame{frame_type::ping, 0, 0, "12345678"}.bytes(); }),
        enhance_your_calm);
    EXPECT_EQ(cause_after([](auto /*id*/) { return frame{frame_type::settings}.bytes(); }),
              enhance_your_calm);

    // One header of 120 bytes goes into HPACK's table, and each further byte repeats it.
    frame_client client(server.connect());
    frame bomb = frame::get(1, "/");
    bomb.payload += "\x40\x01y\x78" + std::string(120, 'y') + std::string(2000, '\xbe');
    client.send(bomb);
    EXPECT_EQ(cause_in(client.payload_of(frame_type::go_away)), enhance_your_calm);

    http::client honest(by_http2());
    for (int each = 0; each < 50; ++each) EXPECT_EQ(honest.get(server.url("/"))->body(), "ok");
  });
}

/// A client that keeps to HTTP/2's syntax, but opens, feeds, starves and resets streams at random.
class erratic_client {
 public:
  explicit erratic_client(std::uint64_t seed) : random_(seed) {}

  void run() {
    http::router routes;
    routes.get("/", say_ok).add("GET", "/echo", http::streamed{}, echo_pieces);
    routes.get("/long", [](const auto& /*request*/, auto& reply) {
      reply.write(std::string(100'000, 'x'));
    });
    routes.get("/slow", [](const auto& /*request*/, auto& reply) {
      if (sleep_for(300us)) reply.close_connection();
    });
    web_server server(std::move(routes), {.body_bytes = 30'000,
                                          .body_timeout = 2ms,
                                          .idle_timeout = 20ms,
                                          .write_timeout = 5ms,
                                          .most_streams = 6});
    frame_client client(server.connect());
    client.peer.split();
    auto reader = spawn([&] { client.next(frame_type::continuation); });
    for (int step = 0; step < 40 && client.send(next_frame()); ++step) {
      if (random_() % 4 == 0) sleep_for(1us * (1 << random_() % 12)).value();
      if (random_() % 100 == 0) server.stop();
    }
    // The server's timeouts end the connection, whatever state it has been left in.
    const time_point start = now();
    reader.join();
    EXPECT(now() - start < 2s);
  }

 private:
  frame next_frame() {
    const auto known = static_cast<std::uint32_t>(next_id_ - 2 * (1 + random_() % 4));
    const std::uint8_t ends = random_() % 3 == 0 ? frame::ends_stream : 0;
    switch (next_id_ < 9 ? 0 : random_() % 8) {
      case 0:
      case 1: {
        frame head =
            frame::get(std::exchange(next_id_, next_id_ + 2),
                       std::array{"/", "/", "/echo", "/echo", "/long", "/slow"}.at(random_() % 6));
        head.flags = frame::ends_headers | ends;
        return head;
      }
      case 2:
        return frame::cancel(known);
      case 3:
        return {frame_type::window_update, 0, random_() % 2 == 0 ? known : 0,
                frame::four_bytes(1 + random_() % 99'999)};
      case 4:
        return {frame_type::settings, 0, 0,
                std::string("\0\4", 2) + frame::four_bytes(random_() % 3 * 20'000)};
      default:
        return {frame_type::data, ends, known, std::string(random_() % 3 * 8000, 'd')};
    }
  }

  std::mt19937_64 random_;
  std::uint32_t next_id_ = 1;
};

TEST_CASE("random programs: an erratic HTTP/2 client leaves nothing behind", "[net]") {
  NEEDS_HTTP2();
  run_each_seed<erratic_client>();
}

TEST_CASE(
    "HTTP/2: clients that never read, or reset without end, cost bounded memory and stop nobody",
    "[apps]") {
  NEEDS_HTTP2();
  process server({"weft-httpd", "--port=0", "--cores=1"});
  const std::string address = server.listening_address();
  const std::size_t before = status_kib("VmHWM", server.id());
  on_plain_runtime([&] {
    std::atomic<int> floods_sent = 0;
    const auto flood = [&](bool resets) {
      for (int connections = 0; connections < 1000 && check_cancelled(); ++connections) {
        frame_client client(connect_to(address));
        for (std::uint32_t id = 1; id < 2'000'000; ++floods_sent) {
          std::string frames;
          for (int each = 0; each < 100; ++each, id += 2)
            frames +=
                frame::get(id, "/metrics").bytes() + (resets ? frame::cancel(id).bytes() : "");
          if (!client.peer.write(frames) || !client.peer.flush()) break;
          yield();
        }
        client.peer.reset();
      }
    };
    const task<> deaf = spawn([&] { flood(false); });
    const task<> resetting = spawn([&] { flood(true); });
    http::client honest(by_http2());
    while (floods_sent < scaled(3000) && !resetting.done())
      EXPECT_EQ(honest.get("http://" + address)->body(), "ok");
  });
  if (!sanitized()) CHECK(status_kib("VmHWM", server.id()) - before < 32U << 10);
  CHECK(server.stop(SIGTERM).status == 0);
}

}  // namespace
}  // namespace weft::test
