#include "compare/report/report.hpp"

#include "compare/report/load_charts.hpp"
#include "compare/report/verdict.hpp"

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
  return {fmt::format("{}{}", arm.mode, disturbed ? " *" : ""),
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

section section_for(const load_figures& figures, const experiment& settings) {
  const load& offered = figures.offered;
  section made{
      fmt::format("{}{}: {} requests/s; {}", settings.simulated ? "simulated " : "", offered.name,
                  spell_number(offered.requests_per_second), offered.description),
      verdict_for(figures, settings),
      {latency_table(figures)},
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

std::string describe_disturbances(const results& measured) {
  std::size_t repeated = 0;
  std::ptrdiff_t kept = 0;
  double most_stolen = 0;
  for (const load_figures& figures : measured.loads) {
    for (const arm_figures& arm : figures.arms) {
      repeated += arm.discarded.size();
      kept += std::ranges::count_if(arm.runs, &run_figures::disturbed);
      for (const run_figures& run : arm.runs)
        most_stolen = std::max(most_stolen, run.host_steal_share);
    }
  }
  return fmt::format(
      "Runs in which the machine paused: {} repeated, {} kept (marked *). Host steal time: at most "
      "{:.1f}%.",
      repeated, kept, most_stolen * 100);
}

std::vector<std::string> notes_on_real_runs(const results& measured) {
  const experiment& settings = measured.settings;
  const std::string subject =
      settings.already_running()
          ? fmt::format("The server that was running at {}",
                        settings.address.value_or(net::address()).to_string())
      : settings.own_server ? joined(settings.command, " ")
                            : fmt::format("weft-httpd {}", version());
  std::vector notes{
      fmt::format("{}{} on {} {}core(s){}{}{}; {}. {}", subject,
                  settings.already_running() ? ", taken to be" : "", settings.server.cores,
                  settings.server.pin_threads || !settings.server.cpus.empty() ? "bound " : "",
                  measured.driver.empty() ? "" : " with ", measured.driver,
                  settings.server.chaos ? ", under chaos" : "", measured.machine,
                  settings.server_cpus.empty()
                      ? std::string("The generator shares the server's CPUs.")
                      : fmt::format("The generator has {} other CPU(s) to itself.",
                                    settings.generator_cpus.size())),
      describe_disturbances(measured)};
  if (!measured.real_time_generator && settings.server_cpus.empty()) {
    notes.emplace_back(
        "The generator was refused real-time priority, so it waits for busy CPUs. Its lag is part "
        "of "
        "every latency, and can hide a gain.");
  }
  if (measured.driver.empty() && !settings.already_running()) {
    notes.emplace_back(
        "The server left no metrics, so nothing confirms that it obeys WEFT_STEAL. A program under "
        "weft::run leaves them on SIGTERM.");
  }
  return notes;
}

std::string describe_simulation(const experiment& settings, const modelled_costs& costs) {
  std::vector<std::string> charged;
  charged.reserve(all_costs.size());
  for (const auto& [name, value] : all_costs) {
    charged.push_back(fmt::format("{} {}", name, spell_time(tools::in_microseconds(costs.*value))));
  }
  return fmt::format(
      "Nothing here was measured on hardware: weft {}'s loops and stealing ran on {} virtual "
      "core(s), in virtual "
      "time, with these costs: {}. Caches, memory and the kernel's network stack are not modelled.",
      version(), settings.server.cores, joined(charged, ", "));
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

  made.notes = settings.simulated ? std::vector{describe_simulation(settings, *settings.simulated)}
                                  : notes_on_real_runs(measured);
  made.notes.push_back(
      fmt::format("Times are in µs from each request's planned send time: medians of {}{} run(s) "
                  "of {} or more, with seed {}. A difference is clear if there are three runs or "
                  "more, their ranges do not overlap, and the medians are 5% apart.",
                  measured.cut_short_by.empty() ? "" : "up to ", settings.repeats,
                  spell_time(tools::in_microseconds(settings.length)), settings.seed));
  made.notes.emplace_back(
      "Stealing cannot split one key's writes or one connection's requests, or reach a sharded<T> "
      "behind a pinned fiber or a long call. There it only moves other work out of the way, and "
      "under overload it does nothing.");
  for (const load_figures& figures : measured.loads)
    made.sections.push_back(section_for(figures, settings));
  std::erase_if(made.sections, [](const section& each) { return each.tables.empty(); });
  if (!measured.probes.empty()) made.sections.push_back(section_for(measured.probes));
  return made;
}

}  // namespace weft::compare
