#include "compare/report/report.hpp"

#include "common/statistics.hpp"
#include "compare/report/load_charts.hpp"
#include "compare/report/method_notes.hpp"
#include "compare/report/spelling.hpp"
#include "compare/report/verdict.hpp"
#include "compare/run/judgement.hpp"

#include <fmt/format.h>

namespace weft::compare {
namespace {

std::string spell_range(const tools::spread& figures) {
  return fmt::format("{}-{}", spell_number(figures.lowest), spell_number(figures.highest));
}

/// The median over the runs that have the figure, or a dash.
std::string median_of(const arm_figures& arm, const auto& figure) {
  std::vector<double> values;
  for (const run_figures& run : arm.runs) {
    if (const std::optional<double> value = figure(run)) values.push_back(*value);
  }
  return values.empty() ? "-" : spell_number(tools::spread_of(values).median);
}

std::vector<std::string> latency_row(const arm_figures& arm, const std::string& name,
                                     const auto& pick) {
  const auto spread = [&](double class_figures::* figure) {
    return tools::spread_of(arm.runs, [&](const run_figures& run) { return pick(run).*figure; });
  };
  std::size_t unanswered = 0;
  for (const run_figures& run : arm.runs) unanswered += pick(run).unanswered;
  const bool disturbed = std::ranges::any_of(arm.runs, &run_figures::disturbed);
  const bool noisy = std::ranges::any_of(arm.runs, &run_figures::noisy);
  return {fmt::format("{}{}{}", arm.mode, disturbed ? " *" : "", noisy ? " ~" : ""),
          name,
          spell_number(spread(&class_figures::p50_us).median),
          spell_number(spread(&class_figures::p99_us).median),
          spell_range(spread(&class_figures::p99_us)),
          spell_number(spread(&class_figures::p999_us).median),
          spell_number(spread(&class_figures::max_us).median),
          std::to_string(unanswered)};
}

table latency_table(const load_figures& figures) {
  table made{{{"steal", "requests", "p50", "p99", "p99 range", "p99.9", "longest", "unanswered",
               "CPU/request", "steals", "rescues", "lag p99"}},
             2};
  const auto& classes = figures.offered.classes;
  const bool first_is_headline = std::ranges::count_if(classes, &request_class::judged) == 1;
  for (const arm_figures& arm : figures.arms) {
    if (arm.runs.empty()) continue;
    const auto counted = [&](double server_figures::* figure) {
      return median_of(arm, [&](const run_figures& run) {
        return run.server ? std::optional(*run.server.*figure) : std::nullopt;
      });
    };
    auto& row =
        made.rows.emplace_back(latency_row(arm, first_is_headline ? classes[0].name : "all",
                                           [](const run_figures& run) { return run.judged; }));
    row.insert(row.end(),
               {median_of(arm, [](const run_figures& run) { return run.cpu_us_per_request; }),
                counted(&server_figures::steals), counted(&server_figures::rescues),
                median_of(arm, [](const run_figures& run) { return run.generator_lag_p99_us; })});
  }
  for (std::size_t kind = first_is_headline ? 1 : 0; kind < classes.size(); ++kind) {
    for (const arm_figures& arm : figures.arms) {
      if (arm.runs.empty()) continue;
      made.rows.push_back(latency_row(
          arm, classes[kind].name, [kind](const run_figures& run) { return run.classes[kind]; }));
    }
  }
  return made;
}

/// The figures that the verdict rests on.
table evidence_table(const load_figures& figures, const experiment& settings) {
  table made{{{"steal", "runs", "noisy", "CPU wait, %", "CPU, cores", "expected errors",
               "p99 against off", "CPU against off"}}};
  if (!has_runs(figures)) return made;
  if (figures.arms.size() == 1) made.rows[0].resize(made.rows[0].size() - 2);
  const judgement found = judge(figures, settings);
  for (std::size_t index = 0; index < figures.arms.size(); ++index) {
    const arm_figures& arm = figures.arms[index];
    std::size_t errors = 0;
    for (const run_figures& run : arm.runs) errors += run.judged.errors;
    const auto wait_in_percent = [](const run_figures& run) {
      return run.run_queue_share ? std::optional(std::round(*run.run_queue_share * 100))
                                 : std::nullopt;
    };
    auto& row = made.rows.emplace_back(
        std::vector{arm.mode, std::to_string(arm.runs.size()),
                    std::to_string(std::ranges::count_if(arm.runs, &run_figures::noisy)),
                    median_of(arm, wait_in_percent),
                    median_of(arm, [](const run_figures& run) { return run.cpu_cores; }),
                    std::to_string(errors)});
    if (index == 0) continue;
    const contest& held = found.contests[index - 1];
    row.push_back(held.by_capacity() ? "highest load: " + spell_ratio(held.figure)
                                     : spell_ratio(held.figure));
    row.push_back(held.cpu_time ? spell_ratio(*held.cpu_time) : "-");
  }
  return made;
}

/// It is for a load that is not all served, or has work beside it.
table goodput_table(const load_figures& figures) {
  table made{{{"steal", "goodput, requests/s", "their p99", "background, % of the spare time"}}};
  const auto is_short = [](const run_figures& run) {
    return run.overloaded || run.judged.errors > 0;
  };
  const auto has_short_run = [&](const arm_figures& arm) {
    return std::ranges::any_of(arm.runs, is_short);
  };
  if (!figures.offered.has_background && std::ranges::none_of(figures.arms, has_short_run))
    return made;
  for (const arm_figures& arm : figures.arms) {
    made.rows.push_back(
        {arm.mode, median_of(arm, [](const run_figures& run) { return run.goodput; }),
         median_of(arm, [](const run_figures& run) { return run.good_p99_us; }),
         median_of(arm, [](const run_figures& run) -> std::optional<double> {
           const auto share = run.server ? run.server->background_share : std::nullopt;
           return share ? std::optional(*share * 100) : std::nullopt;
         })});
  }
  if (!figures.offered.has_background) {
    for (auto& row : made.rows) row.pop_back();
  }
  return made;
}

table capacity_table(const load_figures& figures, const experiment& settings, duration slo) {
  double work_us = 0;
  for (const request_class& each : figures.offered.classes)
    work_us += each.share * each.mean_work_us;
  table made{
      {{"steal",
        fmt::format("requests/s with p99 within {}", spell_time(tools::in_microseconds(slo))),
        "range"}}};
  if (work_us > 0) made.rows[0].emplace_back("work, % of the cores");
  for (const arm_figures& arm : figures.arms) {
    if (arm.capacities.empty()) continue;
    const tools::spread rates = tools::spread_of(capacities_of(arm));
    const bool bounded = std::ranges::any_of(arm.capacities, &capacity::lower_bound);
    auto& row = made.rows.emplace_back(std::vector{
        arm.mode,
        rates.median == 0 ? std::string("none that was tried")
                          : fmt::format("{}{}", bounded ? "the generator's limit: at least " : "",
                                        spell_number(rates.median)),
        spell_range(rates)});
    if (work_us > 0)
      row.push_back(spell_number(rates.median * work_us / 1e4 / settings.server.cores));
  }
  return made;
}

section section_for(const load_figures& figures, const results& measured) {
  const experiment& settings = measured.settings;
  // A single load's verdict is that of the whole report.
  const bool has_verdict = settings.loads.size() > 1 && measured.cut_short_by.empty();
  const load& offered = figures.offered;
  section made{
      fmt::format("{}{}: {} requests/s; {}", settings.simulated ? "simulated " : "", offered.name,
                  spell_number(offered.requests_per_second), offered.description),
      has_verdict ? verdict_for(figures, settings) : std::string(),
      {latency_table(figures), goodput_table(figures), evidence_table(figures, settings)},
      charts_for(figures, settings)};
  if (settings.slo) made.tables.push_back(capacity_table(figures, settings, *settings.slo));
  std::erase_if(made.tables, [](const table& each) { return each.rows.size() == 1; });
  return made;
}

section section_for(const std::vector<probe_figures>& probes) {
  table made{{{"steal", "sleep (ms)", "idle CPU (% of a core)"}}};
  for (const probe_figures& probe : probes) {
    made.rows.push_back({std::string(to_string(probe.mode)),
                         spell_number(tools::spread_of(probe.stalled_sleep_us).median / 1000),
                         fmt::format("{:.3f}", probe.idle_share_of_core * 100)});
  }
  return {"a 20 ms sleep behind a 300 ms stall, and an idle server with its connections open",
          {},
          {made}};
}

void add_trials(const std::vector<trial_figures>& trials, std::vector<section>& sections) {
  for (const trial_figures& each : trials) {
    if (sections.empty() || sections.back().title != each.choice) {
      table& made = sections.emplace_back(section{each.choice})
                        .tables.emplace_back(table{{{"lower is better"}}});
      for (const auto& option : each.alternatives) made.rows[0].push_back(option.name);
      made.rows[0].emplace_back("lowest");
    }
    section& current = sections.back();
    if (!each.remark.empty()) current.verdict = each.remark;
    auto& row =
        current.tables[0].rows.emplace_back(1, fmt::format("{}, {}", each.figure, each.unit));
    for (const auto& option : each.alternatives) {
      const tools::spread figures = tools::spread_of(option.samples);
      row.push_back(option.samples.empty() ? "-"
                                           : fmt::format("{} ({})", spell_number(figures.median),
                                                         spell_range(figures)));
    }
    row.push_back(verdict_for(each));
  }
}

}  // namespace

report make_report(const results& measured) {
  const experiment& settings = measured.settings;
  report made{settings.simulated ? "Stealing off and on, simulated" : "Stealing off and on",
              verdict_for(measured),
              {},
              {}};
  if (!measured.trials.empty()) {
    made.title = "weft's choices and costs";
    made.notes = {fmt::format("weft {}; {}. Medians and ranges of {} run(s).", version(),
                              measured.machine, settings.repeats)};
    add_trials(measured.trials, made.sections);
    return made;
  }

  made.notes = method_notes(measured);
  for (const load_figures& figures : measured.loads)
    made.sections.push_back(section_for(figures, measured));
  std::erase_if(made.sections, [](const section& each) { return each.tables.empty(); });
  if (!measured.probes.empty()) made.sections.push_back(section_for(measured.probes));
  return made;
}

}  // namespace weft::compare
