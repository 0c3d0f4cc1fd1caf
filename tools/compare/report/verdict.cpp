#include "compare/report/verdict.hpp"

#include "common/statistics.hpp"
#include "compare/report/spelling.hpp"
#include "compare/run/judgement.hpp"

#include <fmt/format.h>

#include <array>
#include <map>

namespace weft::compare {
namespace {

double median(const std::vector<double>& values) {
  return tools::spread_of(values).median;
}

std::string_view verb_for(contest::outcome found) {
  constexpr std::array verbs{"wins",
                             "gains too little for its price",
                             "loses",
                             "makes no difference",
                             "makes no clear difference",
                             "is overloaded too"};
  return verbs.at(static_cast<std::size_t>(found));
}

std::string spell_change(double ratio) {
  return fmt::format("{:+}%", std::lround(100 * (ratio - 1)));
}

/// Says how the figure that a contest goes by has changed.
std::string gain_of(const contest& held, const arm_figures& arm, const arm_figures& off) {
  if (held.found == contest::outcome::overloaded) {
    const auto longest_wait = [](const arm_figures& which) {
      return spell_time(tools::spread_of(which.runs, [](const run_figures& run) {
                          return run.judged.max_us;
                        }).median);
    };
    return fmt::format("the longest wait goes from {} to {}, and a p99 needs a lower --rate",
                       longest_wait(off), longest_wait(arm));
  }
  if (held.by_capacity()) {
    const bool may_be_more = std::ranges::any_of(arm.capacities, &capacity::lower_bound);
    return fmt::format("the highest load goes from {} to {}{} requests/s, a ratio of {}",
                       spell_number(median(capacities_of(off))), may_be_more ? "at least " : "",
                       spell_number(median(capacities_of(arm))), spell_ratio(held.figure));
  }
  constexpr std::array reasons{"", "", "neither meets the target, and ",
                               "the generator is too slow to find the highest load, and "};
  return fmt::format("{}p99 goes from {} to {}, a ratio of {}",
                     reasons.at(static_cast<std::size_t>(held.judged_by)),
                     spell_time(median(judged_p99s(off))), spell_time(median(judged_p99s(arm))),
                     spell_ratio(held.figure));
}

std::string describe_contest(const contest& held, const arm_figures& arm, const arm_figures& off) {
  const std::string price = held.cpu_time
                                ? fmt::format("for {} of its CPU time", spell_ratio(*held.cpu_time))
                                : "at a price in CPU time that is not known";
  return fmt::format("Against off, {} {}: {}, {}.", arm.mode, verb_for(held.found),
                     gain_of(held, arm, off), price);
}

std::string describe_noise(const std::vector<double>& shares) {
  return fmt::format(
      "It is too noisy to tell: in {} runs, the server had no CPU for about {:.0f}% of the time "
      "that it "
      "wanted one. Stop what else runs on its CPUs, or give it no more cores than it has CPUs.",
      shares.size(), 100 * median(shares));
}

/// Sorts the loads by the mode to use. The figures of each have a place in its own section.
std::string summary_of_loads(const results& measured) {
  std::map<std::size_t, std::vector<std::string>, std::greater<>> by_mode;
  std::vector<std::string> noisy;
  for (const load_figures& figures : measured.loads) {
    const judgement found = judge(figures, measured.settings);
    const std::string& name = figures.offered.name;
    if (found.too_noisy) {
      noisy.push_back(name);
    } else if (found.recommended == 0) {
      by_mode[0].push_back(fmt::format("{} ({} {})", name, figures.arms.back().mode,
                                       verb_for(found.contests.back().found)));
    } else {
      const contest& held = found.contests[found.recommended - 1];
      by_mode[found.recommended].push_back(
          fmt::format("{} ({} {}{})", name, held.by_capacity() ? "highest load" : "p99",
                      spell_change(held.figure.ratio),
                      held.cpu_time ? ", CPU time " + spell_change(held.cpu_time->ratio) : ""));
    }
  }
  std::vector<std::string> sentences;
  sentences.reserve(by_mode.size());
  for (const auto& [arm, loads] : by_mode) {
    sentences.push_back(fmt::format("Recommended: --steal {}{} with {}.",
                                    to_string(measured.settings.modes[arm]),
                                    arm == 0 ? "" : ", which wins", listed(loads)));
  }
  if (!noisy.empty())
    sentences.push_back(fmt::format("It is too noisy to tell with {}.", listed(noisy)));
  return joined(sentences, " ");
}

/// A latency means little if it is mostly that of refusals.
std::string remark_on_errors(const results& measured) {
  std::size_t errors = 0;
  std::size_t requests = 0;
  for (const load_figures& figures : measured.loads) {
    for (const arm_figures& arm : figures.arms) {
      for (const run_figures& run : arm.runs) {
        errors += run.judged.errors;
        requests += run.judged.requests;
      }
    }
  }
  if (100 * errors <= requests) return {};
  return fmt::format(" {}% of all answers were expected errors, and their times count too.",
                     100 * errors / requests);
}

/// Returns a remark on why the verdict is less certain than it could be, if there is a reason.
std::string caveat_for(const results& measured) {
  if (measured.settings.repeats < paired_ratio::fewest_pairs && measured.settings.doublings == 0)
    return " Only three repeats or more can show a clear difference.";
  if (measured.settings.own_server && measured.driver.empty())
    return " The server did not confirm that it obeys WEFT_STEAL.";
  return {};
}

std::string alone(const load_figures& figures, const experiment& settings) {
  const arm_figures& arm = figures.arms.front();
  std::string text = fmt::format("p99 is {} at {} requests/s", spell_time(median(judged_p99s(arm))),
                                 spell_number(figures.offered.requests_per_second));
  if (settings.slo && !arm.capacities.empty()) {
    text +=
        fmt::format(", and within {} up to {}", spell_time(tools::in_microseconds(*settings.slo)),
                    spell_number(median(capacities_of(arm))));
  }
  return text;
}

}  // namespace

bool has_runs(const load_figures& figures) {
  return std::ranges::none_of(figures.arms,
                              [](const arm_figures& arm) { return arm.runs.empty(); });
}

std::string spell_ratio(const paired_ratio& found) {
  const auto spell = [](double ratio) {
    constexpr double highest_shown = 1e6;
    if (ratio >= highest_shown) return std::string("any height");
    return ratio < 0.095 && ratio >= 0.0005 ? fmt::format("{:.3f}", ratio)
                                            : fmt::format("{:.2f}", ratio);
  };
  if (!found.is_bounded()) return spell(found.ratio);
  return fmt::format("{} ({} to {})", spell(found.ratio), spell(found.lowest),
                     spell(found.highest));
}

std::string verdict_for(const results& measured) {
  const experiment& settings = measured.settings;
  if (!measured.cut_short_by.empty()) {
    return fmt::format(
        "No verdict: the comparison was cut short ({}). Only the runs that were finished are "
        "shown.",
        measured.cut_short_by);
  }
  if (measured.loads.empty()) return {};
  const std::string lead =
      settings.simulated ? fmt::format("Simulated, on {} core(s). ", settings.server.cores) : "";
  if (settings.modes.size() == 1) {
    std::vector<std::string> each_load;
    each_load.reserve(measured.loads.size());
    for (const load_figures& figures : measured.loads) {
      each_load.push_back(
          fmt::format("with {}, {}", figures.offered.name, alone(figures, settings)));
    }
    return fmt::format("{}One mode was measured, so there is nothing to compare: {}.", lead,
                       joined(each_load, "; ")) +
           remark_on_errors(measured);
  }
  return lead +
         (measured.loads.size() == 1 ? verdict_for(measured.loads[0], settings)
                                     : summary_of_loads(measured)) +
         caveat_for(measured) + remark_on_errors(measured);
}

std::string verdict_for(const load_figures& figures, const experiment& settings) {
  if (!has_runs(figures)) return {};
  if (figures.arms.size() == 1) return alone(figures, settings) + '.';
  const judgement found = judge(figures, settings);
  if (found.too_noisy) return describe_noise(found.noisy_shares);
  std::vector<std::string> sentences;
  for (std::size_t arm = 1; arm < figures.arms.size(); ++arm) {
    sentences.insert(
        arm == found.recommended ? sentences.begin() : sentences.end(),
        describe_contest(found.contests[arm - 1], figures.arms[arm], figures.arms.front()));
  }
  return fmt::format(
      "Recommended: --steal {}{}. {}", figures.arms[found.recommended].mode,
      found.recommended == 0 && found.is_open() ? ", until more repeats show a gain" : "",
      joined(sentences, " "));
}

std::string verdict_for(const trial_figures& figures) {
  if (figures.alternatives.size() < 2) return {};
  std::vector ranked = figures.alternatives;
  std::ranges::sort(ranked, {}, [](const auto& each) { return median(each.samples); });
  // Each figure of a design choice stands alone, so it has the whole risk to itself.
  const paired_ratio found = ratio_of(ranked[0].samples, ranked[1].samples, risk_of_false_verdict);
  if (found.highest >= 1) return "no clear difference";
  return fmt::format("{}: {} of the next", ranked[0].name, spell_ratio(found));
}

}  // namespace weft::compare
