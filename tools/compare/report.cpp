#include "report.hpp"

#include "statistics.hpp"

#include <fmt/core.h>
#include <boost/algorithm/string/join.hpp>

#include <functional>
#include <span>

namespace weft::compare {
namespace {

spread class_spread(const arm_figures& arm, std::size_t kind, double class_figures::* figure) {
  return spread_of(arm.runs, [&](const run_figures& run) { return run.classes[kind].*figure; });
}

std::string whole(double value) {
  return fmt::format("{:.0f}", value);
}

std::vector<std::string> row_for(const load& offered, const arm_figures& arm, std::size_t kind) {
  const spread p99 = class_spread(arm, kind, &class_figures::p99_us);
  std::size_t unanswered = 0;
  for (const run_figures& run : arm.runs) unanswered += run.classes[kind].unanswered;
  const bool disturbed = std::ranges::any_of(arm.runs, &run_figures::disturbed);

  std::vector<std::string> row{
      fmt::format("{}{}", to_string(arm.mode), disturbed ? " *" : ""),
      offered.classes[kind].name,
      whole(class_spread(arm, kind, &class_figures::p50_us).median),
      whole(p99.median),
      fmt::format("{:.0f}-{:.0f}", p99.lowest, p99.highest),
      whole(class_spread(arm, kind, &class_figures::p999_us).median),
      std::to_string(unanswered),
  };
  const auto median = [&](auto figure) {
    return kind == 0 ? whole(spread_of(arm.runs, std::mem_fn(figure)).median) : "";
  };
  row.insert(row.end(),
             {median(&run_figures::cpu_us_per_request), median(&run_figures::steals),
              median(&run_figures::rescues), median(&run_figures::generator_lag_p99_us)});
  return row;
}

/// A difference counts only if the ranges over the repeats do not overlap.
std::string verdict_for(const load_figures& figures) {
  const spread off = class_spread(figures.arms.front(), 0, &class_figures::p99_us);
  std::vector<std::string> findings;
  for (const arm_figures& arm : std::span(figures.arms).subspan(1)) {
    const spread other = class_spread(arm, 0, &class_figures::p99_us);
    const bool overlap = other.lowest <= off.highest && off.lowest <= other.highest;
    findings.push_back(fmt::format("{} {:.2f}{}", to_string(arm.mode), other.median / off.median,
                                   overlap ? " (no clear difference)" : ""));
  }
  if (findings.empty()) return {};
  return "p99 as a share of off's: " + boost::join(findings, ", ");
}

table table_for(const load_figures& figures) {
  table made{.title = fmt::format("{}: {}", figures.offered.name, figures.offered.description),
             .rows = {{"steal", "requests", "p50", "p99", "p99 range", "p99.9", "unanswered",
                       "CPU/request", "steals", "rescues", "lag p99"}},
             .verdict = verdict_for(figures)};
  for (std::size_t kind = 0; kind < figures.offered.classes.size(); ++kind) {
    for (const arm_figures& arm : figures.arms) {
      made.rows.push_back(row_for(figures.offered, arm, kind));
    }
  }
  return made;
}

table table_for(const std::vector<probe_figures>& probes) {
  table made{
      .title = "a 20 ms sleep behind a 300 ms stall, and an idle server with 128 connections",
      .rows = {{"steal", "sleep (ms)", "range", "idle CPU (% of a core)"}},
      .verdict = {}};
  for (const probe_figures& probe : probes) {
    const spread sleep = spread_of(probe.stalled_sleep_us, [](double us) { return us / 1000; });
    made.rows.push_back({std::string(to_string(probe.mode)), fmt::format("{:.1f}", sleep.median),
                         fmt::format("{:.1f}-{:.1f}", sleep.lowest, sleep.highest),
                         fmt::format("{:.3f}", probe.idle_share_of_core * 100)});
  }
  return made;
}

std::string describe_disturbances(const results& measured) {
  std::size_t repeated = 0;
  std::ptrdiff_t kept = 0;
  double most_stolen = 0;
  for (const load_figures& figures : measured.loads) {
    for (const arm_figures& arm : figures.arms) {
      repeated += arm.discarded.size();
      kept += std::ranges::count_if(arm.runs, &run_figures::disturbed);
      most_stolen = std::max(
          most_stolen, spread_of(arm.runs, std::mem_fn(&run_figures::host_steal_share)).highest);
    }
  }
  return fmt::format(
      "Runs in which the machine paused: {} repeated, {} kept (marked *). Host steal time: at most "
      "{:.1f}%.",
      repeated, kept, most_stolen * 100);
}

}  // namespace

report make_report(const results& measured) {
  const experiment& settings = measured.settings;
  report made;
  made.preamble = {
      fmt::format("weft-httpd {} on {} core(s) with {}{}; {}", version(), settings.server.cores,
                  measured.driver, settings.server.chaos ? ", under chaos" : "", measured.machine),
      fmt::format("Times are in µs from each request's planned send time: medians of {} run(s).",
                  settings.repeats),
      describe_disturbances(measured),
      "Stealing does not help a hot shard's own work, a call to a stuck core's shard, one hot "
      "connection, or overload.",
  };
  if (!measured.real_time_generator) {
    made.preamble.emplace_back(
        "The generator was refused real-time priority, so it waits for busy CPUs. Its lag is part "
        "of every latency, and can hide a gain.");
  }
  for (const load_figures& figures : measured.loads) made.tables.push_back(table_for(figures));
  made.tables.push_back(table_for(measured.probes));
  return made;
}

}  // namespace weft::compare
