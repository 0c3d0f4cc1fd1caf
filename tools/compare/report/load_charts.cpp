#include "compare/report/load_charts.hpp"

#include "common/statistics.hpp"
#include "compare/report/spelling.hpp"

#include <fmt/format.h>

#include <map>

namespace weft::compare {
namespace {

/// A run's values, each paired with its place along the x axis.
using placed_values = std::vector<std::pair<double, double>>;

/// Adds a series for each mode, with the spread of the values that its runs have at each place.
chart filled(chart made, const load_figures& figures, bool with_sweep, const auto& values_of) {
  for (const arm_figures& arm : figures.arms) {
    std::map<double, std::vector<double>> by_place;
    const auto take = [&](const std::vector<run_figures>& runs) {
      for (const run_figures& run : runs) {
        for (const auto& [place, value] : placed_values(values_of(run)))
          by_place[place].push_back(value);
      }
    };
    take(arm.runs);
    if (with_sweep) take(arm.sweep);
    if (by_place.empty()) continue;
    chart::series& line = made.all.emplace_back(chart::series{arm.mode, {}});
    for (const auto& [place, values] : by_place)
      line.points.push_back({place, tools::spread_of(values)});
  }
  return made;
}

chart p99_against_load(const load_figures& figures, const experiment& settings) {
  chart made{.title = figures.offered.name + ": p99 against load",
             .x_label = "requests a second",
             .latencies = true};
  if (settings.slo) made.levels = {{tools::in_microseconds(*settings.slo), "target"}};
  return filled(made, figures, true, [](const run_figures& run) -> placed_values {
    return {{run.requests_per_second, run.judged.p99_us}};
  });
}

chart percentile_curves(const load_figures& figures) {
  const auto nines = [](double fraction) { return -std::log10(1 - fraction); };
  const chart made{.title = fmt::format("Latency at {} requests/s",
                                        spell_number(figures.offered.requests_per_second)),
                   .x_label = "percentile",
                   .latencies = true,
                   .x_marks = {{0, "0"}, {nines(0.5), "50"}, {1, "90"}, {2, "99"}, {3, "99.9"}}};
  return filled(made, figures, false, [&](const run_figures& run) {
    placed_values curve;
    for (std::size_t index = 0; index < run.curve_us.size(); ++index) {
      curve.emplace_back(nines(curve_fractions.at(index)), run.curve_us[index]);
    }
    return curve;
  });
}

chart busy_time(const load_figures& figures) {
  std::size_t cores = 0;
  chart made = filled(
      {.title = "Busy time, %", .x_label = "core"}, figures, false, [&](const run_figures& run) {
        placed_values shares;
        for (const double share : run.server.value_or(server_figures()).busy_share_by_core) {
          shares.emplace_back(static_cast<double>(shares.size()), 100 * share);
        }
        cores = std::max(cores, shares.size());
        return shares;
      });
  constexpr std::size_t most_as_bars = 8;
  made.bars = cores <= most_as_bars;
  for (std::size_t core = 0; made.bars && core < cores; ++core) {
    made.x_marks.push_back({static_cast<double>(core), std::to_string(core)});
  }
  return made;
}

chart cpu_time(const load_figures& figures) {
  return filled({.title = "CPU time per request, µs", .bars = true}, figures, false,
                [](const run_figures& run) {
                  return run.cpu_us_per_request ? placed_values{{0, *run.cpu_us_per_request}}
                                                : placed_values();
                });
}

chart steals_and_rescues(const load_figures& figures) {
  const chart made{.title = "Fibers moved, per 1,000 requests",
                   .bars = true,
                   .x_marks = {{0, "steals"}, {1, "rescues"}}};
  return filled(made, figures, false, [](const run_figures& run) -> placed_values {
    if (!run.server || run.requests == 0) return {};
    const double thousands = static_cast<double>(run.requests) / 1000;
    return {{0, run.server->steals / thousands}, {1, run.server->rescues / thousands}};
  });
}

}  // namespace

std::vector<chart> charts_for(const load_figures& figures, const experiment& settings) {
  std::vector charts{p99_against_load(figures, settings), percentile_curves(figures),
                     busy_time(figures), cpu_time(figures), steals_and_rescues(figures)};
  std::erase_if(charts, [](const chart& each) { return each.all.empty(); });
  for (chart& each : charts) each.stamp = settings.simulated ? "SIMULATED" : "";
  return charts;
}

}  // namespace weft::compare
