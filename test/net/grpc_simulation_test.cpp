// gRPC between hosts in virtual time, with restarts and cut links.
#include <weft/reactor/simulated_host.hpp>
#include "support/http2.hpp"
#include "support/seeds.hpp"

#include <csignal>
#include <deque>
#include <map>
#include <set>

namespace weft::test {
namespace {

constexpr grpc::method<> who{"/test.Fleet/Who"};

/// Three instances of one service.
class fleet {
 public:
  fleet() {
    for (const char* name : {"a", "b", "c"}) hosts.emplace_back(name);
    for (std::size_t index = 0; index < hosts.size(); ++index) start(index);
  }

  void start(std::size_t index) {
    hosts[index].start([this, index] {
      http::router routes;
      grpc::server(routes).unary(who, [this, index](const std::string& call_name, auto& /*call*/) {
        ++runs[call_name];
        static_cast<void>(sleep_for(call_name.size() % 3 * 1ms));
        return fmt::format("{}{}", index, call_name);
      });
      http::serve("0.0.0.0:50", mobile, routes);
    });
    hosts[index].wait_until_listening();
  }

  /// Which instances answer in some dozens of calls. A failure counts as "!".
  std::string reached(grpc::client& client) {
    std::set<char> seen;
    for (int each = 0; each < 40; ++each) {
      const auto reply = with_timeout(200ms, [&] { return client.call(who, ""); });
      seen.insert(reply ? reply->front() : '!');
    }
    return {seen.begin(), seen.end()};
  }

  std::map<std::string, int> runs;
  std::deque<simulated::host> hosts;
};

class fleet_story {
 public:
  explicit fleet_story(std::uint64_t seed) : random_(seed) {}

  void run() {
    fleet service;
    grpc::client client({"a:50", "b:50", "c:50"}, {.longest_backoff = 200ms, .ping_after = 1s});
    under_load(client, false, [&] {
      for (std::size_t index = 0; index < 3; ++index) {
        pause();
        service.hosts[index].signal(SIGTERM);
        service.hosts[index].join();
        pause();
        service.start(index);
        sleep_for(250ms).value();
      }
    });
    under_load(client, true, [&] {
      const std::size_t victim = random_() % 3;
      pause();
      if (random_() % 2 == 0) {
        simulated::cut_link("main", std::string(1, static_cast<char>('a' + victim)));
        sleep_for(1ms * (random_() % 3000)).value();
        simulated::mend_link("main", std::string(1, static_cast<char>('a' + victim)));
      } else {
        service.hosts[victim].stop();
        pause();
        service.start(victim);
      }
    });
    // An idle connection to a host that has lost power fails one call, and the next is made anew.
    const stay_on_core one_view;
    sleep_for(12s).value();
    service.reached(client);
    sleep_for(1s).value();
    EXPECT_EQ(service.reached(client), "012");
    service.runs.erase("");
    for (const auto& [name, times] : service.runs) EXPECT_EQ(times, 1);
  }

 private:
  void pause() { sleep_for(1us * (random_() % 20'000)).value(); }

  void under_load(grpc::client& client, bool may_fail, body_ref disturb) {
    auto disturbance = spawn(disturb);
    in_parallel(2, [&](unsigned /*index*/) {
      while (!disturbance.done()) {
        const std::string name = std::to_string(++calls_) + std::string(random_() % 3, '.');
        const auto reply = with_timeout(200ms, [&] { return client.call(who, name); });
        const bool is_excused = reply.error() == grpc::code::unavailable ||
                                reply.error() == grpc::code::deadline_exceeded;
        EXPECT(reply ? reply->substr(1) == name : may_fail && is_excused);
        pause();
      }
    });
    disturbance.join();
  }

  std::mt19937_64 random_;
  int calls_ = 0;
};

void for_some_seeds(std::uint64_t one_in, const std::function<void(std::uint64_t)>& body) {
  const auto [first, last] = seeds_to_run();
  for (std::uint64_t seed = first; seed <= first + (last - first) / one_in; ++seed) {
    INFO(fmt::format("to run it alone: WEFT_TEST_SEEDS={0}-{0}", seed));
    const config settings{.cores = static_cast<unsigned>(1 + seed % 2),
                          .steal = steal_modes().at(seed % steal_modes().size()),
                          .chaos = seed % 4 == 1};
    simulation(settings, {.seed = seed, .time_limit = 1h}).run([&] {
      spawn(mobile, [&] { body(seed); }).join();
    });
    REQUIRE(check_findings() > 0);
  }
}

TEST_CASE("gRPC: restarts fail no call, cut links fail some, and none runs twice", "[net]") {
  NEEDS_HTTP2();
  for_some_seeds(20, [](std::uint64_t seed) { fleet_story(seed).run(); });
}

TEST_CASE("gRPC: a client leaves out a server that is cut off, and comes back to it", "[net]") {
  NEEDS_HTTP2();
  for_some_seeds(200, [](std::uint64_t /*seed*/) {
    const stay_on_core one_view;
    fleet service;
    grpc::client client({"a:50", "b:50", "c:50", "nowhere:50"});
    EXPECT_EQ(service.reached(client), "012");
    simulated::cut_link("main", "b");
    EXPECT_EQ(service.reached(client), "!02");
    sleep_for(21s).value();
    EXPECT_EQ(service.reached(client), "02");
    simulated::mend_link("main", "b");
    sleep_for(20s).value();
    EXPECT_EQ(service.reached(client), "012");
  });
}

TEST_CASE("gRPC: a client backs off, and a call can wait for its server", "[net]") {
  NEEDS_HTTP2();
  for_some_seeds(200, [](std::uint64_t /*seed*/) {
    const stay_on_core one_view;
    int tries = 0;
    simulated::host host("a");
    host.start([&] { net::serve("0.0.0.0:50", pinned, [&](auto& /*client*/) { ++tries; }); });
    host.wait_until_listening();
    grpc::client client({"a:50"});
    for (const time_point end = now() + 20s; now() < end; sleep_for(50ms).value())
      EXPECT(has(client.call(rpc::echo, "").error().message, "cannot connect to a:50"));
    EXPECT(tries >= 9 && tries <= 13);

    auto patient =
        spawn([&] { return client.call(rpc::echo, "at last", {.wait_for_ready = true}).value(); });
    host.signal(SIGTERM);
    host.join();
    sleep_for(10s).value();
    host.start([] {
      http::router routes;
      const rpc::service service(routes);
      http::serve("0.0.0.0:50", mobile, routes);
    });
    EXPECT_EQ(patient.join(), "at last");
    rpc::check_calls(client);

    auto resting = client.open(rpc::chat).value();
    sleep_for(20min).value();
    resting.write("still there").value();
    EXPECT(*resting.read() == "still there");
  });
}

TEST_CASE("gRPC: a deadline of 100 ms ends a handler two services away, even past a cut link",
          "[net]") {
  NEEDS_HTTP2();
  for_some_seeds(100, [](std::uint64_t /*seed*/) {
    std::optional<time_point> ended;
    simulated::host last("last");
    last.start([&] {
      http::router routes;
      grpc::server(routes).unary(rpc::hang, [&](const std::string& text, auto& /*call*/) {
        simulated::cut_link("middle", "last");
        EXPECT_EQ(event().wait().error(), std::errc::timed_out);
        ended = now();
        return text;
      });
      http::serve("0.0.0.0:50", mobile, routes);
    });
    simulated::host middle("middle");
    middle.start([] {
      grpc::client next({"last:50"});
      http::router routes;
      grpc::server(routes).unary(rpc::hang, [&](const std::string& text, auto& /*call*/) {
        return next.call(rpc::hang, text);
      });
      http::serve("0.0.0.0:50", mobile, routes);
    });
    last.wait_until_listening();
    middle.wait_until_listening();
    grpc::client client({"middle:50"});
    const time_point start = now();
    EXPECT(with_timeout(100ms, [&] { return client.call(rpc::hang, ""); }).error() ==
           grpc::code::deadline_exceeded);
    sleep_for(10ms).value();
    EXPECT(ended >= start + 100ms && ended < start + 105ms);
    simulated::mend_link("middle", "last");
  });
}

}  // namespace
}  // namespace weft::test
