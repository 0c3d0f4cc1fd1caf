#include "compare/generator.hpp"
#include "compare/statistics.hpp"
#include "support/process.hpp"
#include "support/sockets.hpp"
#include "support/variants.hpp"

#include <weft/net/http/server.hpp>
#include <weft/reactor/runtime.hpp>

#include <nlohmann/json.hpp>

#include <numeric>

namespace weft::test {
namespace {

TEST_CASE("percentiles are by nearest rank", "[tools]") {
  std::vector<double> values(1000);
  std::iota(values.rbegin(), values.rend(), 1);
  CHECK(compare::percentile(values, 0) == 1);
  CHECK(compare::percentile(values, 0.5) == 500);
  CHECK(compare::percentile(values, 0.99) == 990);
  CHECK(compare::percentile(values, 0.999) == 999);
  CHECK(compare::percentile({3, 1, 2}, 0.5) == 2);
}

TEST_CASE("a schedule follows its seed, its rate and its shares", "[tools]") {
  const auto loads = compare::built_in_loads();
  const auto hot = compare::plan(loads.at(1), 20s, 2, 7);
  const auto again = compare::plan(loads.at(1), 20s, 2, 7);
  const auto times = &compare::planned_request::at;
  CHECK(std::ranges::equal(hot.requests, again.requests, {}, times, times));
  CHECK(hot.requests[0].at != compare::plan(loads.at(1), 1s, 2, 8).requests[0].at);
  CHECK(hot.connections == 128);
  CHECK(std::abs(std::ssize(hot.requests) - 90'000) < 1500);
  const auto on_core_0 = std::ranges::count_if(
      hot.requests, [](const auto& request) { return request.connection % 2 == 0; });
  CHECK(std::abs(on_core_0 - 81'000) < 1500);

  const auto stuck = compare::plan(loads.at(2), 20s, 2, 7);
  const auto target = &compare::planned_request::target;
  CHECK(std::abs(std::ranges::count(stuck.requests, "/spin?us=5000", target) - 400) < 100);
}

TEST_CASE("the generator measures from the planned time, and counts what is unanswered",
          "[tools]") {
  net::listener door = net::listen("127.0.0.1:0");
  runtime cores({.cores = 1});
  cores.start();
  const net::address address = door.local_address();
  cores.submit([&] {
    http::serve(std::move(door), {.drain_timeout = 0s}, [](auto& request, auto& /*reply*/) {
      if (request.path() == "/pause") sleep_for(50ms).value();
      if (request.path() == "/never") static_cast<void>(sleep_until(never));
    });
  });
  auto connections = compare::open_connections(address, 2);
  const auto behind_a_pause = compare::generate(
      connections, {2, {{0ms, 0, 0, "/pause"}, {10ms, 0, 0, "/"}, {10ms, 1, 0, "/"}}}, 60s);
  CHECK(std::ranges::all_of(behind_a_pause, &compare::sample::answered));
  CHECK(behind_a_pause[0].latency >= 50ms);
  CHECK(behind_a_pause[1].latency >= 40ms);

  const auto given_up = compare::generate(connections, {2, {{0ms, 0, 0, "/never"}}}, 20ms);
  CHECK_FALSE(given_up[0].answered);
  CHECK(given_up[0].latency == 20ms);
}

TEST_CASE("weft-compare measures every load and mode, and saves the results", "[tools]") {
  const scratch_folder folder;
  std::vector<std::string> command{"weft-compare", "--quick", "--repeats=1",        "--run-ms=50",
                                   "--cores=2",    "--out",   folder.path() / "out"};
  if (!stealing_available()) command.emplace_back("--steal=off");
  const ending end = process(command).wait();
  INFO(end.err);
  REQUIRE(end.status == 0);
  CHECK(end.says("s left] hot core, stealing off"));
  for (const char* text :
       {"balanced", "hot core", "stuck core", "stuck shard", "p99.9", "CPU/request"}) {
    CHECK(end.out.find(text) != std::string::npos);
    CHECK(folder.read("out/report.html").find(text) != std::string::npos);
  }

  const auto results = nlohmann::json::parse(folder.read("out/results.json"));
  CHECK(results.at("format_version") == 1);
  REQUIRE(results.at("loads").size() == 4);
  const auto& arms = results.at("loads")[0].at("arms");
  REQUIRE(arms.size() == steal_modes().size());
  const auto& first = arms[0].at("runs")[0].at("classes")[0];
  CHECK(first.at("requests").get<int>() > 100);
  CHECK(first.at("p50_us").get<double>() >= 200);  // each request spins for that long
  CHECK(arms.back().at("runs")[0].at("classes")[0].at("requests") == first.at("requests"));
  CHECK(results.at("probes")[0].at("stalled_sleep_us")[0].get<double>() >= 300'000);
}

TEST_CASE("weft-compare refuses a folder that it cannot write, before it measures", "[tools]") {
  const ending end =
      process({"weft-compare", "--steal=off", "--cores=2", "--out=/dev/null/x"}).wait();
  CHECK(end.status == 1);
  CHECK(end.err == "weft-compare: cannot write to /dev/null/x: Not a directory\n");
}

}  // namespace
}  // namespace weft::test
