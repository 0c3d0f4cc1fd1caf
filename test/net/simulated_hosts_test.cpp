// Several hosts in a simulation, and the faults between them.
#include <weft/weft.hpp>
#include "support/certificates.hpp"
#include "support/variants.hpp"
#include "support/web.hpp"

#include <csignal>

namespace weft::test {
namespace {

void repeat_lines_on_port_7() {
  net::serve("0.0.0.0:7", mobile, [](net::connection& client) {
    while (const auto line = client.read_line(100)) client.print("{}\n", *line);
  });
}

result<std::string> ask_briefly(net::connection& server) {
  server.write("hello\n");
  return with_timeout(1s, [&] { return server.read_line(100); });
}

TEST_CASE("a cut link, a stopped host and a killed program each look as they would", "[net]") {
  simulation({.cores = 2}).run([] {
    simulated::host server("Server");
    const auto restart = [&] {
      server.start(repeat_lines_on_port_7);
      server.wait_until_listening();
    };
    restart();
    net::connection first(net::connect("server:7").value());
    EXPECT_EQ(ask_briefly(first).value(), "hello");

    simulated::cut_link("main", "server");
    EXPECT_EQ(ask_briefly(first).error(), std::errc::timed_out);
    simulated::mend_link("server", "main");
    EXPECT_EQ(first.read_line(100).value(), "hello");

    server.stop();
    EXPECT_EQ(ask_briefly(first).error(), std::errc::timed_out);
    restart();
    EXPECT_EQ(first.read_line(100).error(), std::errc::connection_reset);

    for (const int number : {SIGKILL, SIGTERM}) {
      net::connection idle(net::connect("server:7").value());
      EXPECT(ask_briefly(idle));
      server.signal(number);
      EXPECT_EQ(idle.read_line(100).error(), errc::end_of_stream);
      server.join();
      EXPECT_EQ(net::connect("server:7").error(), std::errc::connection_refused);
      restart();
    }

    simulated::hang_lookups("server");
    EXPECT_EQ(with_timeout(1h, [] { return net::connect("server:7"); }).error(),
              std::errc::timed_out);
    simulated::resume_lookups("server");
    EXPECT(net::connect("server:7") && !net::connect("nobody:7"));
    EXPECT_THROWS(std::invalid_argument, simulated::host("server"));
    EXPECT_THROWS(std::invalid_argument, simulated::cut_link("main", "nobody"));
  });
  check_findings();
}

TEST_CASE("a simulated connect, and a writer that waits for room, outlast a power cut", "[net]") {
  simulation({}, {.network = {.least_delay = 10ms, .most_delay = 10ms}}).run([] {
    simulated::host server("server");
    const auto restart = [&] {
      server.stop();
      server.start([] {
        const net::listener door = net::listen("0.0.0.0:7");
        std::ignore = sleep_until(never);
      });
      server.wait_until_listening();
    };
    restart();
    const net::address where = net::address::parse(server.address() + ":7").value();
    auto connecting = spawn([&] { return net::connect(where); });
    sleep_for(15ms).value();
    restart();
    net::socket connected = connecting.join().value();
    auto writing = spawn([&] { return connected.write_all(patterned(1 << 20)); });
    sleep_for(1s).value();
    restart();
    EXPECT_EQ(writing.join().error(), std::errc::connection_reset);

    connecting = spawn([&] { return net::connect(where); });
    sleep_for(15ms).value();
    simulated::cut_link("main", "server");
    EXPECT_EQ(connecting.join().error(), std::errc::timed_out);
  });
  check_findings();
}

TEST_CASE("a killed program can write no more files, and a loop that will not end is named",
          "[net]") {
  const scratch_folder folder;
  simulation().run([&] {
    simulated::host server("server");
    server.start([&] {
      const fs::file kept = fs::file::open(folder.path() / "kept", fs::mode::create).value();
      std::ignore = sleep_until(never);
      const shield regardless;
      EXPECT(!kept.write_at(0, "late") && !fs::replace_file(folder.path() / "kept", "late"));
    });
    EXPECT_THROWS(std::system_error, with_timeout(1s, [&] { server.join(); }));
    server.stop();
    server.join();
    EXPECT_THROWS(std::logic_error, runtime().start());
  });
  check_findings();
  CHECK(folder.read("kept").empty());
  const ending end = process([] {
                       simulation().run([] {
                         simulated::host server("server");
                         server.start([] {
                           for (;;) std::ignore = sleep_for(1s);
                         });
                         server.stop();
                       });
                     }).wait();
  CHECK(end.says("a killed program has a loop"));
}

TEST_CASE("datagrams between simulated hosts are lost and reordered", "[net]") {
  simulation({}, {.network = {.loss_chance = 0.1}}).run([] {
    std::vector<char> arrived;
    simulated::host receiver("receiver");
    receiver.start([&] {
      auto box = net::datagram_socket::bind(net::address::parse("0.0.0.0:9").value()).value();
      for (std::array<char, 1> byte{}; box.receive_from(byte);) arrived.push_back(byte[0]);
    });
    receiver.wait_until_listening();
    auto box = net::datagram_socket::bind(net::address::parse("0.0.0.0:0").value()).value();
    const net::address target = net::address::parse(receiver.address() + ":9").value();
    for (char each = 0; each < 100; ++each) box.send_to({&each, 1}, target).value();
    sleep_for(1s).value();
    EXPECT(arrived.size() > 75 && arrived.size() < 100 && !std::ranges::is_sorted(arrived));
  });
  check_findings();
}

TEST_CASE("each simulated host has its own signals and metrics, and its failure is the run's",
          "[net]") {
  simulation().run([] {
    simulated::host one("one");
    simulated::host other("other");
    for (simulated::host* each : {&one, &other}) {
      each->start([] {
        metrics::counter reloads("reloads_total", "How often it has reloaded");
        signal_listener hang_ups({SIGHUP});
        while (hang_ups.receive()) reloads.add();
      });
    }
    sleep_for(1ms).value();
    one.signal(SIGHUP);
    sleep_for(1ms).value();
    EXPECT(has(one.summary().metrics, "\nreloads_total 1\n"));
    EXPECT(has(other.summary().metrics, "\nreloads_total 0\n"));
  });
  check_findings();
  CHECK_THROWS_AS(simulation().run([] {
    simulated::host failing("failing");
    failing.start([] { throw std::domain_error("no"); });
    sleep_for(1ms).value();
  }),
                  std::domain_error);
  CHECK_THROWS_AS(simulation().run([] {
    simulated::host noisy("noisy");
    noisy.start([] {
      if (!sleep_until(never)) throw std::range_error("in the clean-up");
    });
    throw std::domain_error("first");
  }),
                  std::domain_error);
}

TEST_CASE("a deadlock's report names the sockets that fibers wait for", "[net]") {
  std::string report;
  try {
    simulation().run([] {
      simulated::host server("server");
      server.start(repeat_lines_on_port_7);
      server.wait_until_listening();
      std::ignore = net::connection(net::connect("server:7").value()).read_line(100);
    });
  } catch (const deadlock& stuck) {
    report = stuck.what();
  }
  INFO(report);
  CHECK(has(report, "main: fiber \"main\" waits to receive on TCP 10.0.0.1:"));
  CHECK(has(report, "whose peer is 10.0.0.2:7 on server"));
}

TEST_CASE("the same seed gives the same trace, with TLS, HTTP and resumed sessions too", "[net]") {
  NEEDS_TLS();
  const tls::client kept = trusting_client();
  const auto trace_of = [&](std::uint64_t seed) {
    simulation world({.cores = 3, .chaos = true}, {.seed = seed});
    world.run([&] {
      simulated::host server("other.test");
      server.start([] {
        http::router routes;
        routes.post("/", [](const http::request& request, http::response& reply) {
          reply.write(request.body());
          reply.close_connection();
        });
        http::serve(tls_server_as("other").secure(net::listen("0.0.0.0:443")), {.mobility = mobile},
                    routes);
      });
      server.wait_until_listening();
      http::client client({.tls = kept});
      const std::string body = patterned(50'000);
      in_parallel(2, [&](unsigned /*index*/) {
        for (int each = 0; each < 2; ++each)
          EXPECT(client.post("https://other.test/", body, "text/plain")->body() == body);
      });
      EXPECT(has(server.summary().metrics, R"(route="/",status="2xx"} 4)"));
    });
    return world.last_run().trace;
  };
  for (std::uint64_t seed = 1; seed <= 5; ++seed) CHECK(trace_of(seed) == trace_of(seed));
  CHECK(trace_of(1) != trace_of(2));
  check_findings();
}

}  // namespace
}  // namespace weft::test
