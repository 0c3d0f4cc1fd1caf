#include <weft/net/http/server.hpp>
#include <weft/reactor/runtime.hpp>
#include "support/churn.hpp"
#include "support/modes.hpp"
#include "support/process.hpp"
#include "support/sockets.hpp"

#include <fmt/format.h>

#include <sys/resource.h>
#include <unistd.h>

namespace weft::test {
namespace {

void answer_once(net::connection& client) {
  if (client.read_line(10)) client.write("served");
}

TEST_CASE("close under a waiter: it gets an error, and the number's next owner is untouched",
          "[net]") {
  on_all_variants([] {
    net::listener door = net::listen("127.0.0.1:0");
    // The runtime's helper threads open files in /proc at any time, and one may take the number.
    for (int round = 0, reuses = 0; reuses < 8; round = (round + 1) % 8) {
      socket_pair old = connected_pair(door);
      auto reader = spawn(starting_on(1), [&] {
        std::array<char, 16> bytes{};
        return old.far.read_some(bytes).error();
      });
      if (round > 0) sleep_for(round * round * 2us).value();
      const int number = old.far.native_handle();
      old.far.close();

      socket_pair next = connected_pair(door);
      reuses += next.near.native_handle() == number ? 1 : 0;
      next.far.write_all("secret").value();
      next.far.close();
      EXPECT_EQ(reader.join(), errc::closed);
      EXPECT_EQ(read_to_end(next.near), "secret");
    }
    auto acceptor = spawn(starting_on(1), [&] { return door.accept().error(); });
    yield();
    in_parallel(2, [&](unsigned /*index*/) { door.close(); });
    EXPECT_EQ(acceptor.join(), errc::closed);
  });
}

TEST_CASE("close under a waiter: the waiter may destroy or replace its socket at once", "[net]") {
  on_all_variants([] {
    for (const bool destroys : {false, true}) {
      socket_pair pair = connected_pair();
      socket_pair spare = connected_pair();
      auto owned = std::make_unique<net::socket>(std::move(pair.near));
      net::socket& shared = *owned;
      auto owner = spawn([&] {
        std::array<char, 1> byte{};
        const stay_on_core guard;
        // On this core, so that it closes only once the read is waiting.
        const auto closer = spawn(on_core(this_core()), [&] { shared.close(); });
        EXPECT_EQ(owned->read_some(byte).error(), errc::closed);
        if (destroys) return owned.reset();
        *owned = std::move(spare.near);
      });
      owner.join();
      EXPECT(destroys || owned->write_all("still open"));
    }
  });
}

TEST_CASE("a reset that a writer is told of does not look like an orderly end to the reader",
          "[net]") {
  on_all_variants([] {
    socket_pair pair = connected_pair();
    pair.near.set_option(SOL_SOCKET, SO_SNDBUF, 4096).value();
    auto writer = spawn([&] {
      while (pair.near.write_all(std::string(50'000, 'x'))) {
      }
    });
    auto reader = spawn(starting_on(1), [&] { return read_to_end(pair.near); });
    sleep_for(2ms).value();
    pair.far.reset();
    EXPECT_THROWS(std::system_error, reader.join());
    writer.join();
  });
}

constexpr int races = 100'000;

TEST_CASE("cancel loses the race: no byte vanishes", "[net]") {
  const int rounds = share_of(races / 10);
  for (const variant& each : each_mode()) {
    run(each, [&] {
      in_parallel(10, [&](unsigned index) {
        churn random(index + 1);
        socket_pair pair = connected_pair();
        const std::string sent = patterned(static_cast<std::size_t>(rounds));
        std::string received;
        for (const char& byte : sent) {
          auto writer = spawn([&] { return pair.near.write_all({&byte, 1}); });
          std::array<char, 8> bytes{};
          const auto count = random.disturb([&] { return pair.far.read_some(bytes); });
          if (count) received.append(bytes.data(), *count);
          writer.join().value();
        }
        EXPECT(received.size() <= sent.size());
        pair.near.close();
        EXPECT(received + read_to_end(pair.far) == sent);
      });
    });
  }
}

TEST_CASE("cancel loses the race: no connection vanishes or leaks", "[net]") {
  const int rounds = share_of(races / 10);
  for (const variant& each : each_mode()) {
    run(each, [&] {
      in_parallel(10, [&](unsigned index) {
        churn random(index + 1);
        // A Unix socket, since so many TCP connections would use up the ports.
        net::listener door = net::listen(fmt::format("unix:@weft-race-{}-{}", ::getpid(), index));
        for (int round = 0; round < rounds; ++round) {
          auto client = spawn([&] { return net::connect(door.local_address()); });
          const bool accepted = random.disturb([&] { return door.accept(); }).has_value();
          EXPECT(client.join());
          if (!accepted) EXPECT(door.accept());  // it must still be in the backlog
        }
        EXPECT_EQ(with_timeout(1ms, [&] { return door.accept().error(); }), std::errc::timed_out);
      });
    });
  }
}

TEST_CASE("deaf peer: it is dropped at a deadline, and others are served meanwhile", "[net]") {
  on_main_variants([] {
    std::atomic<bool> dropped{false};
    std::atomic<std::size_t> pieces{0};
    const test_server server({}, [&](net::connection& client) {
      bool streamed = false;
      const auto endless = [&](const http::request& request, http::response& reply) {
        streamed = request.path() == "/endless";
        while (streamed && reply.flush()) {
          reply.write(std::string(100'000, 'x'));
          ++pieces;
        }
      };
      http::serve_connection(client, endless, {.write_timeout = 150ms});
      if (streamed) dropped = true;
    });
    net::socket deaf = server.connect();
    deaf.write_all("GET /endless HTTP/1.1\r\nHost: a\r\n\r\n").value();
    while (!dropped) {
      EXPECT(exchange(server.connect(), "GET / HTTP/1.0\r\n\r\n").starts_with("HTTP/1.1 200 "));
      sleep_for(2ms).value();
    }
    EXPECT(pieces < 1000);  // no more than the kernel's buffers hold
    net::connection rest(std::move(deaf));
    while (rest.fill()) {
    }
    EXPECT(!rest.buffered().ends_with("\r\n0\r\n\r\n"));
  });
}

TEST_CASE("deaf peer: a handler that has given up on it is not held by the last flush", "[net]") {
  on_plain_runtime([] {
    // Buffers that are fixed and small, so that the kernel cannot find room later.
    net::listener door = net::listen("127.0.0.1:0");
    door.set_option(SOL_SOCKET, SO_RCVBUF, 4096).value();
    socket_pair pair = connected_pair(door);
    pair.near.set_option(SOL_SOCKET, SO_SNDBUF, 4096).value();
    net::connection stream(std::move(pair.near));
    stream.write(std::string(60'000, 'x'));
    EXPECT_EQ(with_timeout(1ms, [&] { return stream.flush(); }).error(), std::errc::timed_out);
    EXPECT_EQ(stream.close().error(), std::errc::timed_out);
    EXPECT_THROWS(std::system_error, read_to_end(pair.far));
  });
}

TEST_CASE("slow peer: a byte now and then does not extend a request's deadline", "[net]") {
  on_main_variants([] {
    const test_server server({}, [](net::connection& client) {
      http::serve_connection(client, http::router(), {.header_timeout = 5ms});
    });
    net::socket slow = server.connect();
    const auto dripping = spawn([&] {
      while (slow.write_all("G") && sleep_for(1ms)) {
      }
    });
    EXPECT(read_to_end(slow).starts_with("HTTP/1.1 408 "));
  });
}

TEST_CASE("at its connection limit a server lets clients wait", "[net]") {
  on_main_variants([] {
    const test_server server({.most_connections = 2}, answer_once);
    net::socket first = server.connect();
    const net::socket second = server.connect();
    auto third = spawn([&] { return exchange(server.connect(), "\n"); });
    sleep_for(5ms).value();
    EXPECT(!third.done());
    first.close();
    EXPECT_EQ(third.join(), "served");
  });
}

TEST_CASE("descriptors run out: the server neither spins nor ends, and recovers", "[net]") {
  for (const variant& mode : each_mode()) {
    INFO(mode.name());
    const ending end =
        process([&] {
          runtime(mode.settings).run([] {
            net::listener door = net::listen("127.0.0.1:0");
            std::vector<net::socket> clients(20);
            for (net::socket& each : clients) each = net::connect(door.local_address()).value();

            // Room for a few more.
            const auto room = static_cast<rlim_t>(clients.back().native_handle()) + 5;
            const rlimit limit{room, room};
            EXPECT_EQ(::setrlimit(RLIMIT_NOFILE, &limit), 0);
            const auto server =
                spawn([&] { net::serve(std::move(door), {.mobility = mobile}, answer_once); });
            const auto switches = [] {
              const auto cores = read_counters();
              return cores[0][counter::switches] + cores[1][counter::switches];
            };
            const auto before = switches();
            const time_point start = now();
            sleep_for(100ms).value();
            // A retry is a few switches, every 20 ms.
            EXPECT(std::cmp_less(switches() - before, 50 + (now() - start) / 1ms));
            for (net::socket& each : clients) EXPECT_EQ(exchange(std::move(each), "\n"), "served");
          });
        }).wait();
    INFO(end.err);
    CHECK(end.status == 0);
    CHECK(end.says("new connections must wait: Too many open files"));
  }
}

TEST_CASE("short connections: the spread over the cores stays even", "[net]") {
  const int each = share_of(1200);
  for (const variant& mode : each_mode(4, pinned)) {
    for (const auto placement : {net::placement::round_robin, net::placement::least_loaded}) {
      run(mode, [&] {
        std::array<std::atomic<int>, 4> served{};
        const test_server server({.placement = placement}, [&](net::connection& client) {
          ++served.at(this_core());
          answer_once(client);
        });
        in_parallel(4, [&](unsigned /*index*/) {
          for (int round = 0; round < each; ++round)
            EXPECT_EQ(exchange(server.connect(), "\n"), "served");
        });
        for (const auto& count : served) {
          EXPECT(placement == net::placement::round_robin ? count == each : count > each / 4);
        }
      });
    }
  }
}

}  // namespace
}  // namespace weft::test
