// weft-compare's schedules, protocols and generator.
#include "common/statistics.hpp"
#include "compare/load/generator.hpp"
#include "compare/load/scenarios.hpp"
#include "compare/load/wire.hpp"
#include "compare/options/server_url.hpp"
#include "compare/options/values.hpp"
#include "compare/run/capacity_search.hpp"
#include "compare/run/figures.hpp"
#include "support/variants.hpp"

#include <weft/net/http/server.hpp>
#include <weft/reactor/runtime.hpp>

#include <numeric>
#include <thread>

namespace weft::test {
namespace {

using compare::protocol;

compare::schedule scenario_schedule(const char* scenario, std::optional<double> skew = {},
                                    std::uint64_t seed = 7) {
  const compare::load offered = compare::find_scenario(scenario).make(skew, 2);
  return plan(offered, {offered.requests_per_second, 10s, 2, 128, seed});
}

double share_of_requests(const compare::schedule& planned, const auto& condition) {
  return static_cast<double>(std::ranges::count_if(planned.requests, condition)) /
         static_cast<double>(planned.requests.size());
}

bool is_within(double value, double wanted, double within) {
  return std::abs(value - wanted) <= within;
}

compare::load request_mix(protocol spoken, std::initializer_list<const char*> requests) {
  compare::load mix{.name = {}, .description = {}, .classes = {}, .protocol = spoken};
  for (const char* each : requests) mix.classes.push_back(parse_request(spoken, each));
  return mix;
}

TEST_CASE("percentiles are by nearest rank", "[tools]") {
  std::vector<double> values(1000);
  std::iota(values.rbegin(), values.rend(), 1);
  CHECK(tools::percentile(values, 0) == 1);
  CHECK(tools::percentile(values, 0.5) == 500);
  CHECK(tools::percentile(values, 0.99) == 990);
  CHECK(tools::percentile(values, 0.999) == 999);
  CHECK(tools::percentile({3, 1, 2}, 0.5) == 2);
  CHECK(tools::spread_of({3, 1, 2}).median == 2);
  CHECK(tools::spread_of({4, 1, 2, 9}).median == 3);
}

TEST_CASE("a schedule follows its seed, its rate and its dial", "[tools]") {
  const auto hot = scenario_schedule(" Hot_CORE");
  const auto times = &compare::planned_request::at;
  CHECK(std::ranges::equal(hot.requests, scenario_schedule("hot core").requests, {}, times, times));
  CHECK(hot.requests[0].at != scenario_schedule("hot core", {}, 8).requests[0].at);
  CHECK(std::abs(std::ssize(hot.requests) - 45'000) < 1000);

  const auto on_core_0 = [](const auto& request) { return request.connection % 2 == 0; };
  CHECK(is_within(share_of_requests(hot, on_core_0), 0.9, 0.01));
  CHECK(is_within(share_of_requests(scenario_schedule("hot core", 0.2), on_core_0), 0.6, 0.01));
  CHECK(is_within(share_of_requests(scenario_schedule("balanced"), on_core_0), 0.5, 0.01));
  CHECK(share_of_requests(scenario_schedule("moving hot spot"), [](auto each) {
          return each.connection % 2 == each.at / 20ms % 2;
        }) == 1);
  CHECK(is_within(share_of_requests(scenario_schedule("hot connection"),
                                    [](auto each) { return each.connection == 0; }),
                  0.75, 0.01));
  CHECK(is_within(share_of_requests(scenario_schedule("stuck core", 7),
                                    [](auto each) { return each.work_us == 7000; }),
                  0.005, 0.001));
  // 1 / (the sum of k to the power -0.99, for k up to a million)
  CHECK(is_within(
      share_of_requests(scenario_schedule("zipf inside"), [](auto each) { return each.key == 1; }),
      0.065, 0.005));
  // The median of a log-normal distribution is its mean times exp(-σ²/2).
  CHECK(is_within(share_of_requests(scenario_schedule("heavy tail"),
                                    [](auto each) { return each.work_us < 65; }),
                  0.5, 0.02));
}

TEST_CASE("requests are read as people type them, and sent as text", "[tools]") {
  compare::load web = request_mix(
      protocol::http, {" 90%  get /u/{KEY}\r\n", "/", "2: Post /n two  words {key}\r\nX: y"});
  web.headers = {compare::parse_header(" X-Who :me ")};
  CHECK(web.classes[0].share == 90);
  CHECK(encode(web, {.at = {}, .key = 5}) ==
        "GET /u/5 HTTP/1.1\r\nX-Who: me\r\nHost: localhost\r\n\r\n");
  CHECK(encode(web, {.at = {}, .kind = 2, .key = 12})
            .ends_with("Content-Length: 19\r\n\r\ntwo  words 12\r\nX: y"));
  CHECK(encode(request_mix(protocol::redis, {R"(3 set k{key} "a b" "")"}), {.at = {}, .key = 7}) ==
        "*4\r\n$3\r\nSET\r\n$2\r\nk7\r\n$3\r\na b\r\n$0\r\n\r\n");
  for (const char* bad :
       {"", "GET", "GET x", "0 GET /", "-1 GET /", "GET /a b", "/{id}", "G:T /"}) {
    CHECK_THROWS_AS(parse_request(protocol::http, bad), std::invalid_argument);
  }
  CHECK_THROWS_AS(parse_request(protocol::redis, "SET k \"open"), std::invalid_argument);
  CHECK_THROWS_AS(compare::parse_header("A: b\r\nC: d"), std::invalid_argument);
}

TEST_CASE("a reply ends where it should, however it is split", "[tools]") {
  const auto check = [](protocol spoken, const char* request, const std::string& reply) {
    const compare::load offered = request_mix(spoken, {request});
    for (std::size_t size = 0; size < reply.size(); ++size)
      CHECK(read_reply(offered, offered.classes[0], reply.substr(0, size)).text.empty());
    CHECK(read_reply(offered, offered.classes[0], reply + reply).text == reply);
  };
  check(protocol::http, "/", "HTTP/1.1 200 OK\r\ncontent-length:4\r\n\r\n\r\n\r\n");
  check(protocol::http, "HEAD /", "HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\n");
  check(protocol::http, "/", "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 204 No Content\r\n\r\n");
  check(protocol::http, "/",
        "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\na;x\r\n0123456789\r\n0\r\nA: "
        "b\r\n\r\n");
  check(protocol::redis, "MGET a", "*3\r\n$-1\r\n*2\r\n:1\r\n+OK\r\n$2\r\n\r\n\r\n");

  const compare::request_class asked = parse_request(protocol::http, "/");
  for (const char* bad : {"HTTP/1.1 503 Busy\r\n", "-ERR no\r\n", "HTTP/1.1 200 OK\r\n\r\n",
                          "HTTP/1.1 200 OK\r\nContent-Length: -1\r\n"}) {
    CHECK_THROWS_AS(read_reply(request_mix(protocol::http, {}), asked, bad), std::runtime_error);
    CHECK_THROWS_AS(read_reply(request_mix(protocol::redis, {}), asked, bad), std::runtime_error);
  }
}

TEST_CASE("an error is an answer only if the load expects it", "[tools]") {
  compare::load web = request_mix(protocol::http, {"/"});
  web.expected = {"429", "5XX"};
  const auto with_status = [&](int status) {
    return read_reply(web, web.classes[0],
                      fmt::format("HTTP/1.1 {} X\r\nContent-Length: 0\r\n\r\n", status))
        .is_error;
  };
  CHECK((with_status(429) && with_status(503) && !with_status(200)));
  CHECK_THROWS_WITH(
      with_status(404),
      R"(the server answered "HTTP/1.1 404 X" to GET / (if that is normal, add --expect 404))");
  compare::load store = request_mix(protocol::redis, {"GET a"});
  store.expected = {"BUSY"};
  CHECK(read_reply(store, store.classes[0], "-BUSY wait\r\n").is_error);
  CHECK_THROWS_AS(read_reply(store, store.classes[0], "-BUSYKEY no\r\n"), std::runtime_error);
}

TEST_CASE("a kind of request has headers of its own, which replace the load's", "[tools]") {
  compare::load web = request_mix(
      protocol::http, {R"(POST /n -H "x-who: a b" -H'Host: {key}.test' {"a": 1})", "/"});
  web.headers = {"X-Who: me"};
  CHECK(encode(web, {.at = {}, .key = 5}) ==
        "POST /n HTTP/1.1\r\nx-who: a b\r\nHost: 5.test\r\nContent-Length: 8\r\n\r\n{\"a\": 1}");
  CHECK(encode(web, {.at = {}, .kind = 1}) ==
        "GET / HTTP/1.1\r\nX-Who: me\r\nHost: localhost\r\n\r\n");
  for (const char* bad : {"/ -H A:b", "/ -H \"A: b", "/ -H 'no colon'", "POST / hi -H 'A: b'",
                          "/ -H 'A: b\r\nC: d'"}) {
    CHECK_THROWS_AS(parse_request(protocol::http, bad), std::invalid_argument);
  }
}

TEST_CASE("rates and servers are read as people type them", "[tools]") {
  CHECK(compare::count_from(" 10k", 1, 1e8) == 10'000);
  CHECK(compare::count_from("1.5 M", 1, 1e8) == 1'500'000);
  CHECK_THROWS_AS(compare::count_from("1,5k", 1, 1e8), std::invalid_argument);

  const compare::server_url web = compare::parse_server(" HTTP://localhost:8080/a/b?c=d#top ");
  CHECK(fmt::format("{} {} {}", web.address.to_string(), web.host, web.path) ==
        "127.0.0.1:8080 localhost:8080 /a/b?c=d");
  CHECK(compare::parse_server("http://[::1]/").address.to_string() == "[::1]:80");
  CHECK(compare::parse_server("9000").address.to_string() == "127.0.0.1:9000");
  using commands = std::vector<std::vector<std::string>>;
  const compare::server_url store = compare::parse_server("redis://127.0.0.1/0");
  CHECK(
      (store.address.port() == 6379 && store.scheme == protocol::redis && store.greeting.empty()));
  CHECK(compare::parse_server("redis://me:p%40ss@127.0.0.1:1/2").greeting ==
        commands{{"AUTH", "me", "p@ss"}, {"SELECT", "2"}});
  for (const char* bad :
       {"ftp://localhost/", "http://me:pw@localhost/", "redis://localhost/x", "http://"}) {
    CHECK_THROWS_AS(compare::parse_server(bad), std::invalid_argument);
  }
}

/// A server with one core, which `GET /pause` blocks for 400 ms. It ends a connection after
/// answering `GET /last`.
struct pausing_server {
  pausing_server() {
    cores.start();
    cores.submit([this] {
      http::serve(std::move(door), {.drain_timeout = 0s}, [this](auto& request, auto& reply) {
        ++served;
        if (request.path() == "/last") reply.close_connection();
        if (request.path() == "/pause") std::this_thread::sleep_for(400ms);
        if (request.path() == "/never") static_cast<void>(sleep_until(never));
      });
    });
  }

  std::atomic<int> served{0};
  net::listener door = net::listen("127.0.0.1:0");
  net::address address = door.local_address();
  runtime cores{{.cores = 1, .stall_after = {}}};
  compare::load offered = request_mix(protocol::http, {"/", "/pause", "/never", "/last"});
};

TEST_CASE("behind a known pause, the generator's percentiles are the calculated ones", "[tools]") {
  const pausing_server server;
  // One request is due each millisecond for a second. Those that are due during the pause wait from
  // 400 ms down to nothing.
  compare::schedule planned{8, {}};
  for (unsigned index = 0; index < 1000; ++index) {
    planned.requests.push_back(
        {.at = index * 1ms, .connection = index % 8, .kind = index == 300 ? 1U : 0U});
  }
  const auto calculated_ms = [](double fraction) { return std::max(1000 * fraction - 600, 0.0); };

  // A busy machine can only add to a latency. So the lower bound must hold in every attempt, and
  // the upper bound in at least one.
  bool close = false;
  for (int attempt = 0; attempt < 20 && !close; ++attempt) {
    auto connections = open_connections(server.address, server.offered, planned.connections);
    const auto run =
        summarise(server.offered, planned, generate(connections, server.offered, planned, 60s), {});
    close = true;
    for (std::size_t index = 0; index < run.curve_us.size(); ++index) {
      const double excess_ms =
          run.curve_us[index] / 1000 - calculated_ms(compare::curve_fractions.at(index));
      CHECK(excess_ms >= -1);
      close = close && excess_ms <= (sanitized() ? 100 : 20);
    }
  }
  CHECK(close);
}

TEST_CASE("the generator counts what is unanswered, with the time that it waited", "[tools]") {
  const pausing_server server;
  auto connections = open_connections(server.address, server.offered, 1);
  const auto given_up = generate(connections, server.offered, {1, {{.at = {}, .kind = 2}}}, 20ms);
  CHECK_FALSE(given_up[0].answered);
  CHECK(given_up[0].latency == 20ms);
}

TEST_CASE("the generator reconnects when the server ends a connection, and loses no request",
          "[tools]") {
  const pausing_server server;
  auto connections = open_connections(server.address, server.offered, 2);
  // The first half come all at once, so that requests are waiting behind each last one.
  compare::schedule planned{2, {}};
  for (unsigned index = 0; index < 60; ++index) {
    planned.requests.push_back({.at = index < 30 ? 0ms : index * 1ms,
                                .connection = index % 2,
                                .kind = index % 3 == 0 ? 3U : 0U});
  }
  CHECK(std::ranges::all_of(generate(connections, server.offered, planned, 60s),
                            &compare::sample::answered));
  CHECK(server.served == 2 + 60);
}

TEST_CASE("the search finds the highest load from above and below, and knows its limits",
          "[tools]") {
  const auto search_for = [](double truth, bool generator_behind = false) {
    compare::capacity_search search(1000, 100, 50'000);
    while (!search.finished()) search.record(search.next() <= truth, generator_behind);
    return search.found();
  };
  for (const double truth : {130.0, 999.0, 1000.0, 33'333.0}) {
    CHECK(search_for(truth).requests_per_second <= truth);
    CHECK(search_for(truth).requests_per_second >= truth / 1.025);
    CHECK_FALSE(search_for(truth).lower_bound);
  }
  CHECK(search_for(10).requests_per_second == 0);
  CHECK(search_for(1e9).lower_bound);
  CHECK(search_for(5000, true).lower_bound);
}

}  // namespace
}  // namespace weft::test
