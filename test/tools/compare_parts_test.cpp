// weft-compare's schedules, protocols, generator and verdicts.
#include "compare/load/generator.hpp"
#include "compare/load/scenarios.hpp"
#include "compare/load/wire.hpp"
#include "compare/report/verdict.hpp"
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
    const compare::request_class asked = parse_request(spoken, request);
    for (std::size_t size = 0; size < reply.size(); ++size)
      CHECK(reply_length(spoken, asked, reply.substr(0, size)) == 0);
    CHECK(reply_length(spoken, asked, reply + reply) == reply.size());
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
    CHECK_THROWS_AS(reply_length(protocol::http, asked, bad), std::runtime_error);
    CHECK_THROWS_AS(reply_length(protocol::redis, asked, bad), std::runtime_error);
  }
}

/// A server with one core, which `GET /pause` blocks for 400 ms.
struct pausing_server {
  pausing_server() {
    cores.start();
    cores.submit([this] {
      http::serve(std::move(door), {.drain_timeout = 0s}, [](auto& request, auto& /*reply*/) {
        if (request.path() == "/pause") std::this_thread::sleep_for(400ms);
        if (request.path() == "/never") static_cast<void>(sleep_until(never));
      });
    });
  }

  net::listener door = net::listen("127.0.0.1:0");
  net::address address = door.local_address();
  runtime cores{{.cores = 1, .stall_after = {}}};
  compare::load offered = request_mix(protocol::http, {"/", "/pause", "/never"});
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

TEST_CASE("a verdict tells wins, losses and ties from the spread over the repeats", "[tools]") {
  compare::results measured{};
  measured.settings.repeats = 3;
  measured.settings.modes = {steal_mode::off, steal_mode::on};
  const auto add = [&](const char* name, const std::vector<double>& on) {
    auto& figures = measured.loads.emplace_back(compare::load_figures{{}, {{"off"}, {"on"}}});
    figures.offered.name = name;
    for (const double p99 : {900, 1000, 1200})
      figures.arms[0].runs.emplace_back().judged.p99_us = p99;
    for (const double p99 : on) figures.arms[1].runs.emplace_back().judged.p99_us = p99;
  };
  add("a", {90, 100, 800});
  add("b", {500, 600, 901});
  add("c", {1300, 2000, 2100});
  add("d", {10, 11});
  CHECK(verdict_for(measured) ==
        "--steal on wins with a (p99 from 1 ms to 100 µs); it loses with c (p99 from 1 ms to 2 "
        "ms); it "
        "makes no clear difference with b and d.");
  for (auto& arm : measured.loads[0].arms) {
    for (auto& run : arm.runs) {
      run.overloaded = true;
      run.judged.max_us = 2 * run.judged.p99_us;
    }
  }
  CHECK(
      verdict_for(measured).ends_with("it is overloaded too with a (longest wait from 2 ms to "
                                      "200 µs; a p99 needs a lower --rate)."));
  CHECK(compare::contrast_of({99, 99.2, 99.5}, {100, 100, 101}) == compare::contrast::unclear);
}

}  // namespace
}  // namespace weft::test
