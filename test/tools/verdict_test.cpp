// weft-compare's verdicts, on runs that are drawn from known distributions.
#include "compare/report/verdict.hpp"

#include "compare/run/comparison.hpp"
#include "compare/run/judgement.hpp"
#include "support/variants.hpp"

#include <random>

namespace weft::test {
namespace {

using found_outcome = compare::contest::outcome;

/// What a mode does to a server whose p99 is about 1 ms, and whose runs differ by `noise`.
struct known_effect {
  double p99 = 1;
  double cpu_time = 1;
  double noise = 0.02;
  bool short_of_cpus = false;
  double p99_with_queue = 1;
};

/// Makes a whole comparison with the default repeats. The machine drifts, and one run in ten is far
/// off, as real ones are.
compare::results compare_with(const std::vector<known_effect>& effects_of_on,
                              std::uint64_t seed = 1, std::optional<duration> time_limit = {}) {
  compare::results measured{};
  compare::experiment& settings = measured.settings;
  settings.modes = {steal_mode::off, steal_mode::queue, steal_mode::on};
  settings.command = {"none"};
  settings.server.cores = 1;
  settings.repeats = 5;
  settings.doublings = 3;
  settings.seed = seed;
  settings.length = 1ms;
  settings.time_limit = time_limit;
  for (std::size_t index = 0; index < effects_of_on.size(); ++index) {
    settings.loads.push_back({.name = std::string(1, static_cast<char>('a' + index)),
                              .description = {},
                              .requests_per_second = 1,
                              .classes = {{}},
                              .keys = 1,
                              .connections = 1});
  }
  std::mt19937_64 random(seed);
  std::normal_distribution normal;
  double drift = 1;
  run_comparison(measured, [&](const compare::load& offered, const auto& /*planned*/,
                               steal_mode mode, auto /*seed*/) {
    const known_effect& effect = effects_of_on.at(static_cast<std::size_t>(offered.name[0] - 'a'));
    drift *= std::exp(effect.noise / 2 * normal(random));
    const double outlier = random() % 10 == 0 ? std::exp(8 * effect.noise) : 1;
    compare::run_outcome made;
    made.figures.judged.p99_us =
        1000 * drift * outlier * std::exp(effect.noise * normal(random)) *
        std::array{1.0, effect.p99_with_queue, effect.p99}.at(static_cast<std::size_t>(mode));
    made.figures.cpu_us_per_request = mode == steal_mode::on ? 50 * effect.cpu_time : 50;
    made.figures.noisy = effect.short_of_cpus;
    made.figures.run_queue_share = effect.short_of_cpus ? 0.5 : 0;
    return made;
  });
  return measured;
}

bool claims_a_difference(const compare::results& measured) {
  return std::ranges::any_of(measured.loads, [&](const compare::load_figures& figures) {
    return std::ranges::any_of(judge(figures, measured.settings).contests, [](const auto& each) {
      return each.found != found_outcome::open && each.found != found_outcome::same;
    });
  });
}

TEST_CASE("a ratio's interval is Student's, on the logarithms of the pairs' ratios", "[tools]") {
  // The logarithms are -1, -2 and -3, and the tables give t = 4.303 for 95% with two degrees of
  // freedom.
  const auto found = compare::ratio_of({1, 10, 100, 7},
                                       {std::exp(1), 10 * std::exp(2), 100 * std::exp(3), 0}, 0.05);
  CHECK(found.pairs == 3);
  CHECK(std::abs(std::log(found.ratio) + 2) < 1e-9);
  CHECK(std::abs(std::log(found.highest) - (-2 + 4.303 / std::sqrt(3))) < 1e-3);
  CHECK(std::abs(std::log(found.lowest) - (-2 - 4.303 / std::sqrt(3))) < 1e-3);
  CHECK(compare::ratio_of({1, 1}, {9, 9}, 0.05).highest > 1);
}

TEST_CASE("at most 2% of the comparisons of a server with itself claim a difference", "[tools]") {
  for (const std::size_t loads : {1U, 6U}) {
    const int comparisons = scaled(loads == 1 ? 1000 : 200);
    int wrong = 0;
    for (int seed = 1; seed <= comparisons; ++seed) {
      const std::vector no_effects(loads, known_effect{.noise = 0.05 + seed % 5 * 0.1});
      if (claims_a_difference(compare_with(no_effects, static_cast<std::uint64_t>(seed)))) ++wrong;
    }
    CHECK(wrong <= std::max(comparisons / 50, 1));
  }
}

TEST_CASE("repeats are added while the answer is open, and a real gain is found", "[tools]") {
  CHECK(compare_with({{.p99 = 0.5, .noise = 0.001}}).loads[0].arms[0].runs.size() == 5);
  CHECK(compare_with({{.noise = 0.5}}).loads[0].arms[0].runs.size() == 40);
  CHECK(compare_with({{.noise = 0.5}}, 1, 1ns).loads[0].arms[0].runs.size() == 5);
  int found = 0;
  for (std::uint64_t seed = 1; seed <= 20; ++seed) {
    const compare::results measured = compare_with({{.p99 = 0.7, .noise = 0.1}}, seed);
    CHECK(measured.loads[0].arms[0].runs.size() > 5);
    if (judge(measured.loads[0], measured.settings).recommended == 2) ++found;
  }
  CHECK(found >= 18);
}

TEST_CASE("the verdict recommends a mode, and names its gain and its price", "[tools]") {
  CHECK(verdict_for(compare_with({{.p99 = 0.5, .cpu_time = 1.2, .noise = 0}})) ==
        "Recommended: --steal on. Against off, on wins: p99 goes from 1 ms to 500 µs, a ratio of "
        "0.50 (0.50 to 0.50), "
        "for 1.20 (1.20 to 1.20) of its CPU time. Against off, queue makes no difference: p99 goes "
        "from 1 ms to 1 ms, "
        "a ratio of 1.00 (1.00 to 1.00), for 1.00 (1.00 to 1.00) of its CPU time.");
  CHECK(verdict_for(compare_with({{.p99 = 0.1, .cpu_time = 1.3, .noise = 0},
                                  {.p99 = 0.9, .cpu_time = 1.4, .noise = 0},
                                  {.p99 = 2, .noise = 0},
                                  {.p99 = 0.97, .noise = 0},
                                  {.p99 = 0.1, .noise = 0, .short_of_cpus = true}})) ==
        "Recommended: --steal on, which wins with a (p99 -90%, CPU time +30%). Recommended: "
        "--steal off with b (on "
        "gains too little for its price), c (on loses) and d (on makes no difference). It is too "
        "noisy to tell with e.");
}

TEST_CASE("of two winners, queue is recommended only if it is clearly better", "[tools]") {
  const auto recommended = [](double cpu_time_with_on, std::uint64_t seed) {
    const auto measured = compare_with(
        {{.p99 = 0.2, .cpu_time = cpu_time_with_on, .noise = 0.01, .p99_with_queue = 0.2}}, seed);
    return measured.loads[0].arms[judge(measured.loads[0], measured.settings).recommended].mode;
  };
  for (std::uint64_t seed = 1; seed <= 10; ++seed) {
    CHECK(recommended(1, seed) == "on");
    CHECK(recommended(2, seed) == "queue");
  }
}

TEST_CASE("with a latency target the highest loads are compared, and refusals do not count",
          "[tools]") {
  compare::results measured{};
  compare::experiment& settings = measured.settings;
  settings.modes = {steal_mode::off, steal_mode::on};
  settings.command = {"none"};
  settings.server.cores = 1;
  settings.repeats = 3;
  settings.length = 100ms;
  settings.slo = 1ms;
  settings.loads = {{.name = "a",
                     .description = {},
                     .requests_per_second = 1000,
                     .classes = {{}},
                     .keys = 1,
                     .connections = 1}};
  // With off it is too slow above 300 requests in a run. With on it refuses all above 600, quickly.
  run_comparison(measured, [](const auto& /*offered*/, const compare::schedule& planned,
                              steal_mode mode, auto /*seed*/) {
    compare::run_outcome made;
    const std::size_t requests = made.figures.judged.requests = planned.requests.size();
    made.figures.judged.p99_us = mode == steal_mode::off && requests > 300 ? 2000 : 100;
    made.figures.judged.errors = requests - std::min<std::size_t>(requests, 600);
    return made;
  });
  const compare::contest held = judge(measured.loads[0], settings).contests.at(0);
  CHECK(held.by_capacity());
  CHECK(std::abs(held.figure.ratio - 2) < 0.25);
  CHECK(verdict_for(measured).starts_with(
      "Recommended: --steal on. Against off, on wins: the highest load goes from"));
}

TEST_CASE("a load that overloads every mode gets no winner", "[tools]") {
  compare::results measured = compare_with({{.p99 = 0.5, .noise = 0}});
  for (compare::arm_figures& arm : measured.loads[0].arms) {
    for (compare::run_figures& run : arm.runs) {
      run.overloaded = true;
      run.judged.max_us = 2 * run.judged.p99_us;
    }
  }
  const std::string verdict = verdict_for(measured);
  CHECK(verdict.starts_with("Recommended: --steal off."));
  CHECK(verdict.find("on is overloaded too: the longest wait goes from 2 ms to 1 ms") !=
        std::string::npos);
}

}  // namespace
}  // namespace weft::test
