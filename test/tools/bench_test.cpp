#include "bench/runner.hpp"
#include "bench/traffic.hpp"
#include "bench/workbench.hpp"
#include "common/child_process.hpp"
#include "support/catch.hpp"
#include "support/process.hpp"

#include <nlohmann/json.hpp>

#include <csignal>
#include <filesystem>
#include <thread>

namespace weft::test {
namespace {

bench::arm_result arm_with(const std::string& name, const std::vector<double>& times) {
  bench::arm_result made{name};
  for (const double each : times) made.samples.push_back({{"ns", each}});
  return made;
}

void write_peer(const scratch_folder& peers, const std::string& name, const std::string& script) {
  peers.write(name, "#!/bin/sh\n[ $1 != --version ] || exec echo version 7\n" + script + "\n");
  std::filesystem::permissions(peers.path() / name, std::filesystem::perms::owner_all);
}

/// Two short repeats, with the peers, the scratch files and bench.json all in `folder`.
std::vector<std::string> bench_command(const scratch_folder& folder, const char* row,
                                       const char* arms) {
  const std::string path = folder.path();
  return {"weft-bench",
          "--only",
          row,
          "--arm",
          arms,
          "--repeats=2",
          "--milliseconds=10",
          "--peers=" + path,
          "--scratch=" + path,
          "--out=" + path};
}

TEST_CASE("a ratio is taken within each repeat, and its median is judged", "[tools]") {
  using bench::relation;
  using bench::verdict;
  // The medians' ratio would be 3.
  const std::vector arms{arm_with("peer", {50, 60, 400}), arm_with("weft", {10, 20, 100}),
                         arm_with("absent", {}), arm_with("zero", {1, 0, 1})};
  const auto over = [&](const char* divisor, std::optional<bench::target> goal) {
    return bench::judge({{"peer", "ns"}, bench::term{divisor, "ns"}, goal}, arms);
  };
  const auto against = [&](relation kind, double bound) {
    return over("weft", bench::target{kind, bound}).verdict;
  };
  CHECK(over("weft", {}).values == std::vector<double>{5, 3, 4});
  CHECK(over("weft", {}).verdict == verdict::no_target);
  CHECK(against(relation::at_least, 4) == verdict::met);
  CHECK(against(relation::at_least, 4.1) == verdict::missed);
  CHECK(against(relation::at_most, 4) == verdict::met);
  CHECK(against(relation::at_most, 3.9) == verdict::missed);
  CHECK(against(relation::below, 4.1) == verdict::met);
  CHECK(against(relation::below, 4) == verdict::missed);
  CHECK(against(relation::always_at_most, 5) == verdict::met);
  CHECK(against(relation::always_at_most, 4) == verdict::missed);
  for (const char* divisor : {"absent", "zero", "unknown"}) {
    CHECK(over(divisor, bench::target{relation::at_least, 1}).verdict == verdict::not_measured);
  }
}

TEST_CASE("arms take turns to go first, and one that fails keeps no figure", "[tools]") {
  std::string order;
  const auto noting = [&](char name) -> bench::arm {
    return {std::string(1, name), [&order, name](bench::workbench& /*bench*/) {
              order += name;
              if (order == "abcbcac") throw std::runtime_error("broken");
              return bench::figures{{"ns", 1}};
            }};
  };
  bench::workbench place({});
  const auto result = run_row({"row", "", {noting('a'), noting('b'), noting('c')}, {}}, 4, place);
  CHECK(order == "abcbcacabab");
  CHECK(result.arms[0].samples.size() == 4);
  CHECK(result.arms[2].state == bench::arm_state::failed);
  CHECK(result.arms[2].message == "broken");
  CHECK(result.arms[2].samples.empty());
}

TEST_CASE("the load client counts only whole, right replies", "[tools]") {
  const auto http_size = bench::http_traffic(1).reply_size;
  const std::string reply = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok";
  CHECK(http_size(reply + reply) == reply.size());
  for (std::size_t size = 1; size < reply.size(); ++size) {
    CHECK(http_size(reply.substr(0, size)) == 0);
  }
  CHECK_THROWS(http_size("HTTP/1.1 503 Service Unavailable\r\n"));
  CHECK_THROWS(http_size("HTTP/1.1 200 OK\r\n\r\nno"));
  CHECK_THROWS(bench::echo_traffic().reply_size("something else"));
  const auto redis_size = bench::redis_traffic().reply_size;
  CHECK(redis_size("+OK\r\n+O") == 5);
  CHECK_THROWS(redis_size("$-1\r\n"));
  CHECK_THROWS(redis_size("-ERR\r\n"));
}

TEST_CASE("weft-bench runs a row, names the missing peer, and writes every sample", "[tools]") {
  const scratch_folder folder;
  write_peer(folder, "boost-fiber", "echo ns 1e12");
  const ending end = process(bench_command(folder, "spawn", "weft,boost,go")).wait();
  INFO(end.out << end.err);
  REQUIRE(end.status == 0);
  CHECK(end.out.find("go-peer is missing: run tools/bench/build-peers") != std::string::npos);
  CHECK(end.out.find("Targets: 1 met, 0 missed") != std::string::npos);

  const auto report = nlohmann::json::parse(folder.read("bench.json"));
  CHECK(report.at("format") == 1);
  CHECK(report.at("machine").at("cpus") >= 1);
  CHECK(report.at("versions").at("boost-fiber") == "version 7");
  REQUIRE(report.at("rows").size() == 1);
  const auto& arms = report.at("rows").at(0).at("arms");
  const auto& judged = report.at("rows").at(0).at("comparisons").at(0);
  REQUIRE(arms.at(0).at("samples").size() == 2);
  const double second_sample = arms.at(0).at("samples").at(1).at("ns");
  CHECK(judged.at("samples").at(1) == 1e12 / second_sample);
  CHECK(judged.at("verdict") == "met");
  CHECK(arms.at(2).at("state") == "skipped");
}

TEST_CASE("weft-bench loads a server, and reports a peer that fails", "[tools]") {
  const scratch_folder folder;
  write_peer(folder, "ring-echo", "echo no ring today >&2; exit 3");
  const ending end = process(bench_command(folder, "echo", "weft,ring")).wait();
  INFO(end.out << end.err);
  REQUIRE(end.status == 1);
  CHECK(end.out.find("ring-echo exited with status 3: no ring today") != std::string::npos);
  const auto row = nlohmann::json::parse(folder.read("bench.json")).at("rows").at(0);
  CHECK(row.at("arms").at(0).at("samples").at(1).at("cpu_us") > 0);
  CHECK(row.at("arms").at(1).at("samples").empty());
  CHECK(row.at("comparisons").at(0).at("verdict") == "not measured");
}

TEST_CASE("an interrupted weft-bench leaves no child", "[tools]") {
  const scratch_folder folder;
  write_peer(folder, "go-peer", "echo $$ >$0.new; mv $0.new $0.pid; exec sleep 60");
  process running(bench_command(folder, "spawn", "go"));
  for (int tries = 0; tries < 6000 && !exists(folder.path() / "go-peer.pid"); ++tries) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  const pid_t peer = std::stoi(folder.read("go-peer.pid"));
  CHECK(running.stop(SIGINT).status == 128 + SIGINT);
  CHECK(::kill(peer, 0) != 0);
}

TEST_CASE("weft-bench refuses a row that it does not have", "[tools]") {
  const ending end = process(std::vector<std::string>{"weft-bench", "--only", "yield,nap"}).wait();
  CHECK(end.status == 2);
  CHECK(end.says("--only must be some of accept, background, bulk-copy"));
  CHECK(end.out.empty());
}

TEST_CASE("a child's environment, output and end come through", "[tools]") {
  const tools::child_process child({"sh", "-c", "echo $HOME >&2; head -c 300000 /dev/zero; exit 3"},
                                   {{"HOME=elsewhere"}});
  CHECK(child.wait().describe() == "exited with status 3");
  CHECK(child.errors() == "elsewhere\n");
  CHECK(child.output().size() == 300'000);
  CHECK_THROWS_AS(tools::child_process({"/nowhere/program"}), std::system_error);
}

}  // namespace
}  // namespace weft::test
