// Loads in virtual time, against queueing theory. No figure here depends on the machine.
#include "compare/load/scenarios.hpp"
#include "compare/run/run.hpp"
#include "support/variants.hpp"

#include <cmath>

namespace weft::test {
namespace {

struct simulated_load {
  const char* scenario;
  unsigned cores;
  steal_mode mode;
  double rate;
  duration length;
  unsigned connections = 16 * cores;
  std::optional<double> skew{};
  compare::modelled_costs costs{};

  [[nodiscard]] compare::run_figures run() const {
    compare::experiment settings;
    settings.server.cores = cores;
    settings.simulated = costs;
    settings.warm_up = length / 10;
    const compare::load offered = compare::find_scenario(scenario).make(skew, cores);
    return run_simulated(settings, offered, plan(offered, {rate, length, cores, connections, 1}),
                         mode, 1)
        .figures;
  }
};

TEST_CASE("at zero cost, a simulated core is an M/M/1 queue", "[tools]") {
  // The test makes too many requests for a sanitizer.
  NEEDS_NO_SANITIZER();
  for (const double load : {0.3, 0.7}) {
    const auto figures = simulated_load{.scenario = "exponential",
                                        .cores = 2,
                                        .mode = steal_mode::off,
                                        .rate = 20'000 * load,
                                        .length = 20s,
                                        .connections = 1024,
                                        .costs = {simulated_costs::none(), {}}}
                             .run()
                             .judged;
    const double mean_us = 100 / (1 - load);
    INFO(fmt::format("at {}: mean {}, p99 {}", load, figures.mean_us, figures.p99_us));
    CHECK(std::abs(figures.mean_us / mean_us - 1) < 0.05);
    CHECK(std::abs(figures.p99_us / (mean_us * std::log(100)) - 1) < 0.05);
  }
}

TEST_CASE("the simulated server answers brief pipelined requests together", "[tools]") {
  compare::experiment settings;
  settings.server.cores = 1;
  settings.simulated = {simulated_costs::none(), {}};
  settings.warm_up = {};
  const compare::schedule planned{1,
                                  {{.work_us = 1000},
                                   {.at = 100us, .work_us = 50},
                                   {.at = 200us, .work_us = 1000},
                                   {.at = 300us, .work_us = 1000}}};
  const auto outcome = run_simulated(settings, compare::find_scenario("balanced").make({}, 1),
                                     planned, steal_mode::off, 1);
  // The first is sent after 1 ms, the next two after 2.05, and the last after 3.05.
  CHECK(std::abs(outcome.figures.judged.mean_us - (1000 + 1950 + 1850 + 2750) / 4.0) < 10);
}

TEST_CASE("on 64 simulated cores at 85% load, only stealing keeps p99 within ten service times",
          "[tools]") {
  NEEDS_NO_SANITIZER();
  NEEDS(stealing_available(), "a build with stealing");
  // The load is the share of the cores that the requests take: their work, a receive and a send.
  for (const duration io : {duration(), simulated_costs().io}) {
    simulated_load busy{"exponential", 64, steal_mode::on,
                        0.85 * 64 / std::chrono::duration<double>(100us + 2 * io).count(), 200ms};
    busy.costs.io = io;
    CHECK(busy.run().judged.p99_us <= 1000);
    busy.mode = steal_mode::off;
    CHECK(busy.run().judged.p99_us > 2000);
  }
}

TEST_CASE("on 64 simulated cores, a stuck core holds up calls to its shard no more than other work",
          "[tools]") {
  NEEDS_NO_SANITIZER();
  NEEDS(stealing_available(), "a build with stealing");
  const auto p99 = [](const char* scenario) {
    return simulated_load{scenario, 64, steal_mode::on, 128'000, 200ms}.run().judged.p99_us;
  };
  CHECK(p99("stuck shard") <= 1.25 * p99("stuck core"));
}

TEST_CASE("with stealing, partitions keep p99 within ten service times under Zipf keys",
          "[tools]") {
  NEEDS_NO_SANITIZER();
  NEEDS(stealing_available(), "a build with stealing");
  for (const auto& [scenario, exponent, cores, load] :
       {std::tuple("hot writes", 0.99, 16U, 0.68), std::tuple("hot writes", 0.8, 64U, 0.85),
        std::tuple("hot key", 0.99, 64U, 0.5)}) {
    INFO(fmt::format("{} at {} on {} cores", scenario, exponent, cores));
    simulated_load busy{scenario, cores, steal_mode::on, load * cores * 10'000, 16'000ms / cores};
    busy.skew = exponent;
    busy.costs.io = {};
    CHECK(busy.run().judged.p99_us <= 1000);
    busy.mode = steal_mode::off;
    busy.length = 50ms;
    CHECK(busy.run().judged.p99_us > 2000);
  }
}

TEST_CASE("on 64 simulated cores, the background takes the spare time and no more", "[tools]") {
  NEEDS_NO_SANITIZER();
  const auto figures = [](const char* scenario, double load, duration length) {
    return simulated_load{scenario, 64, steal_modes().back(), load * 64 * 5000, length}.run();
  };
  const compare::run_figures beside = figures("background", 0.45, 50ms);
  CHECK(beside.judged.p99_us <= 1.25 * figures("balanced", 0.45, 50ms).judged.p99_us);
  CHECK(beside.server.value_or(compare::server_figures()).background_share >= 0.9);
  CHECK(figures("background", 1.2, 50ms).goodput >= 0.95 * figures("balanced", 1.2, 50ms).goodput);
}

TEST_CASE("on 64 simulated cores at twice the capacity, shedding keeps the goodput and the latency",
          "[tools]") {
  NEEDS_NO_SANITIZER();
  const auto figures = [](const char* scenario) {
    return simulated_load{scenario, 64, steal_modes().back(), 2 * 64 * 5000, 100ms, 10'048}.run();
  };
  const compare::run_figures shedding = figures("shedding");
  CHECK(shedding.goodput >= 0.85 * figures("overload").goodput);
  CHECK(shedding.good_p99_us <= 50'000);
}

TEST_CASE("the same seed gives a simulated load the same figures", "[tools]") {
  const simulated_load stuck{"stuck core", 4, steal_modes().back(), 8000, 200ms};
  CHECK(stuck.run().curve_us == stuck.run().curve_us);
}

TEST_CASE("the stealable wait rises under a hot core or home, and stays low under one key",
          "[tools]") {
  NEEDS_NO_SANITIZER();
  const auto wait_us = [](const char* scenario, double skew) {
    const auto run = simulated_load{scenario, 2, steal_mode::off, 4500, 2s, 32, skew}.run();
    // Both loads are slow, and under both one core is by far the busier.
    REQUIRE(run.judged.mean_us > 500);
    const compare::server_figures counted = run.server.value_or(compare::server_figures());
    const auto [least, most] = std::ranges::minmax(counted.busy_share_by_core);
    REQUIRE(most > 3 * least);
    return counted.stealable_wait_us / static_cast<double>(run.requests);
  };
  const double under_hot_core = wait_us("hot core", 0.8);
  CHECK(under_hot_core > 300);
  CHECK(wait_us("zipf inside", 3) < under_hot_core / 15);
  CHECK(wait_us("hot shard", 0.9) > 300);
}

TEST_CASE("the stealable wait counts calls behind a mobile fiber, but not one key's writes",
          "[tools]") {
  NEEDS_NO_SANITIZER();
  const auto wait_us = [](const char* scenario, double skew, double rate) {
    const auto run = simulated_load{scenario, 2, steal_mode::off, rate, 2s, 32, skew}.run();
    REQUIRE(run.judged.mean_us > 200);
    return run.server.value_or(compare::server_figures()).stealable_wait_us /
           static_cast<double>(run.requests) / run.judged.mean_us;
  };
  CHECK(wait_us("stuck shard", 5, 4000) > 0.2);
  CHECK(wait_us("hot writes", 3, 7000) < 0.2);
}

TEST_CASE("under overload, no mode's longest latency is twice that of off", "[tools]") {
  // The test makes too many fibers for a sanitizer.
  NEEDS_NO_SANITIZER();
  NEEDS(stealing_available(), "a build with stealing");
  const compare::load offered = compare::find_scenario("overload").make({}, 2);
  const auto figures = [&](steal_mode mode) {
    return simulated_load{"overload", 2, mode, offered.requests_per_second, 1s, offered.connections}
        .run();
  };
  const compare::run_figures without = figures(steal_mode::off);
  REQUIRE(without.overloaded);
  for (const steal_mode mode : {steal_mode::queue, steal_mode::on}) {
    CHECK(figures(mode).judged.max_us < 2 * without.judged.max_us);
  }
}

}  // namespace
}  // namespace weft::test
