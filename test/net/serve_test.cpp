#include <weft/net/serve.hpp>

#include <weft/reactor/runtime.hpp>
#include "support/process.hpp"
#include "support/sockets.hpp"
#include "support/variants.hpp"

#include <deque>

namespace weft::test {
namespace {

void echo_lines(net::connection& client) {
  while (const auto line = client.read_line(100)) client.print("{}\n", *line);
}

std::string ask(net::connection& server, std::string_view line) {
  server.print("{}\n", line);
  return server.read_line(100).value();
}

TEST_CASE("many clients are served at once", "[net]") {
  on_all_variants([] {
    const test_server server({}, echo_lines);
    in_parallel(12, [&](unsigned index) {
      net::connection stream(server.connect());
      for (int round = 0; round < scaled(30); ++round) {
        const std::string line = fmt::format("{} {}", index, round);
        EXPECT_EQ(ask(stream, line), line);
      }
    });
  });
}

TEST_CASE("connections are placed round robin, by load, or by a hook", "[net]") {
  run({{.cores = 3}}, [] {
    std::atomic<int> ended{0};
    const auto name_core = [&](net::connection& client) {
      while (client.read_line(1)) client.print("{}\n", this_core());
      client.close().value();
      ++ended;
    };
    const auto cores_of = [&](const net::serve_options& options) {
      const test_server server(options, name_core);
      std::deque<net::connection> clients;
      std::string cores;
      for (int index = 0; index < 6; ++index) {
        cores += ask(clients.emplace_back(server.connect()), "");
        if (index != 2) continue;
        const int before = ended;
        clients[1].close().value();
        poll_until([&] { return ended > before; });
        spawn(on_core(1), [] {}).join();  // the handler's fiber there has ended by then
      }
      return cores;
    };
    EXPECT_EQ(cores_of({}), "012012");
    EXPECT_EQ(cores_of({.placement = net::placement::least_loaded}), "012120");
    EXPECT_EQ(cores_of({.place = [](const net::socket& /*client*/) { return 2U; }}), "222222");
  });
}

TEST_CASE("a drain ends idle connections, and lets a request in progress finish", "[net]") {
  on_all_variants([] {
    std::atomic<bool> half_read{false};
    test_server server({}, [&](net::connection& client) {
      if (client.fill() && client.buffered() == "half") half_read = true;
      echo_lines(client);
      EXPECT(net::draining());
      EXPECT(sleep_for(1us));
    });
    net::connection idle(server.connect());
    EXPECT_EQ(ask(idle, "hello"), "hello");
    net::connection active(server.connect());
    active.socket().write_all("half").value();
    poll_until([&] { return half_read.load(); });

    server.fiber.cancel();
    EXPECT_EQ(idle.read_line(100).error(), errc::end_of_stream);
    EXPECT_EQ(net::connect(server.address).error(), std::errc::connection_refused);
    EXPECT(!server.fiber.done());
    EXPECT_EQ(ask(active, " done"), "half done");
    EXPECT_EQ(active.read_line(100).error(), errc::end_of_stream);
    idle.close().value();
    active.close().value();
    server.fiber.join();
  });
}

TEST_CASE("handlers that outlast the drain are cancelled", "[net]") {
  on_all_variants([] {
    std::error_code seen;
    test_server server({.drain_timeout = 1ms}, [&](net::connection& client) {
      client.write("started\n");
      client.flush().value();
      seen = sleep_until(never).error();
    });
    net::connection stream(server.connect());
    EXPECT_EQ(*stream.read_line(100), "started");
    server.fiber.cancel();
    server.fiber.join();
    EXPECT_EQ(seen, std::errc::operation_canceled);
  });
}

TEST_CASE("serve throws if it cannot bind", "[net]") {
  on_plain_runtime([] {
    const net::listener taken = net::listen("127.0.0.1:0");
    EXPECT_THROWS(std::system_error,
                  net::serve(taken.local_address().to_string(), mobile, echo_lines));
  });
}

TEST_CASE("an exception in a handler is reported, and ends only its connection", "[net]") {
  const ending end = process([] {
                       runtime({.cores = 2}).run([] {
                         const test_server server({}, [](net::connection& client) {
                           client.write("before ");
                           if (*client.read_line(10) == "bad")
                             throw std::runtime_error("bad request");
                           client.write("after");
                         });
                         EXPECT_EQ(exchange(server.connect(), "bad\n"), "before ");
                         EXPECT_EQ(exchange(server.connect(), "good\n"), "before after");
                       });
                     }).wait();
  INFO(end.err);
  CHECK(end.status == 0);
  CHECK(end.says("unhandled exception in a connection's handler: bad request"));
}

TEST_CASE("waiting clients are accepted many to a round of a busy core", "[net]") {
  for (const backend driver : backends()) {
    run({{.cores = 1, .backend = driver}}, [] {
      constexpr int clients = 300;
      net::listener source = net::listen("127.0.0.1:0");
      std::vector<net::socket> waiting;
      waiting.reserve(clients);
      for (int each = 0; each < clients; ++each)
        waiting.push_back(net::connect(source.local_address()).value());
      int greeted = 0;
      const task<> server = spawn([&] {
        net::serve(std::move(source), {}, [&](net::connection& /*client*/) { ++greeted; });
      });
      int rounds = 0;
      for (; greeted < clients; ++rounds) {
        spin_for(100us);
        yield();
      }
      EXPECT(rounds < clients / 10);
    });
  }
}

TEST_CASE("the limit on connections holds over all cores, and frees a place when one ends",
          "[net]") {
  on_main_variants([] {
    net::listener source = net::listen("127.0.0.1:0");
    const net::address door = source.local_address();
    std::atomic<int> open{0};
    const task<> server = spawn([&] {
      net::serve(std::move(source),
                 {.mobility = is_mobile() ? mobile : pinned, .most_connections = 3},
                 [&](net::connection& client) {
                   EXPECT(++open <= 3);
                   client.write(client.read_line(10).value());
                   --open;
                 });
    });
    in_parallel(8, [&](unsigned /*index*/) {
      for (int round = 0; round < 10; ++round)
        EXPECT_EQ(exchange(net::connect(door).value(), "hi\n"), "hi");
    });
  });
}

}  // namespace
}  // namespace weft::test
