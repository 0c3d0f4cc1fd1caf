#include "compare/report/verdict.hpp"

#include <fmt/format.h>

#include <array>
#include <span>

namespace weft::compare {
namespace {

double median(const std::vector<double>& values) {
  return tools::spread_of(values).median;
}

/// Lists the items as in a sentence: "a", "a and b", or "a, b and c".
std::string listed(const std::vector<std::string>& items) {
  if (items.size() < 2) return items.empty() ? "" : items[0];
  return fmt::format("{} and {}", joined(std::vector(items.begin(), items.end() - 1), ", "),
                     items.back());
}

bool has_runs(const load_figures& figures) {
  return std::ranges::none_of(figures.arms,
                              [](const arm_figures& arm) { return arm.runs.empty(); });
}

/// How another mode differs from `off`. With a latency target the highest loads are compared, and
/// otherwise the p99s.
struct change {
  enum : std::uint8_t { gain, unclear, loss, overload } kind;
  std::string figures;
};

// With only two repeats, a third of all ties would look like clear differences.
constexpr std::size_t fewest_repeats = 3;
constexpr std::array change_verbs{"wins", "makes no clear difference", "loses",
                                  "is overloaded too"};

bool is_overloaded(const arm_figures& arm) {
  return 2 * std::ranges::count_if(arm.runs, &run_figures::overloaded) > std::ssize(arm.runs);
}

double longest_wait(const arm_figures& arm) {
  std::vector<double> waits;
  waits.reserve(arm.runs.size());
  for (const run_figures& run : arm.runs) waits.push_back(run.judged.max_us);
  return median(waits);
}

change change_to(const arm_figures& arm, const arm_figures& off) {
  const auto classify = [](contrast found, contrast good) {
    return found == contrast::unclear ? change::unclear
           : found == good            ? change::gain
                                      : change::loss;
  };
  const bool exact = !std::ranges::any_of(off.capacities, &capacity::lower_bound);
  const bool searched = !arm.capacities.empty() && !off.capacities.empty();
  const bool target_met = median(capacities_of(arm)) + median(capacities_of(off)) > 0;
  if (searched && exact && target_met) {
    const contrast found = contrast_of(capacities_of(arm), capacities_of(off));
    const bool may_be_more = std::ranges::any_of(arm.capacities, &capacity::lower_bound);
    return {may_be_more && found == contrast::lower ? change::unclear
                                                    : classify(found, contrast::higher),
            fmt::format("from {} to {}{} requests/s", spell_number(median(capacities_of(off))),
                        may_be_more ? "at least " : "", spell_number(median(capacities_of(arm))))};
  }
  if (is_overloaded(arm) && is_overloaded(off)) {
    return {change::overload,
            fmt::format("longest wait from {} to {}; a p99 needs a lower --rate",
                        spell_time(longest_wait(off)), spell_time(longest_wait(arm)))};
  }
  return {classify(contrast_of(judged_p99s(arm), judged_p99s(off)), contrast::lower),
          fmt::format("{}p99 from {} to {}",
                      searched && !target_met ? "neither meets the target; " : "",
                      spell_time(median(judged_p99s(off))), spell_time(median(judged_p99s(arm))))};
}

std::vector<double> cpu_times(const arm_figures& arm) {
  std::vector<double> times;
  for (const run_figures& run : arm.runs) {
    if (run.cpu_us_per_request) times.push_back(*run.cpu_us_per_request);
  }
  return times;
}

std::string price_of_stealing(const results& measured) {
  std::vector<double> extra;
  for (const load_figures& figures : measured.loads) {
    const double off = median(cpu_times(figures.arms.front()));
    if (has_runs(figures) && off > 0)
      extra.push_back(100 * (median(cpu_times(figures.arms.back())) / off - 1));
  }
  if (extra.empty()) return {};
  const tools::spread range = tools::spread_of(extra);
  const long lowest = std::lround(range.lowest);
  const long highest = std::lround(range.highest);
  return fmt::format(" It changes the CPU time per request by {:+}%{}.", lowest,
                     lowest == highest ? "" : fmt::format(" to {:+}%", highest));
}

/// Returns a remark on why the verdict is less certain than it could be, if there is a reason.
std::string caveat_for(const results& measured) {
  if (measured.settings.repeats < fewest_repeats)
    return ". Only three repeats or more can show a clear difference";
  if (measured.settings.own_server && measured.driver.empty())
    return ", if the server obeys WEFT_STEAL, which it did not confirm";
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

contrast contrast_of(const std::vector<double>& figures, const std::vector<double>& baseline) {
  constexpr double least_ratio = 1.05;
  if (figures.size() < fewest_repeats || baseline.size() < fewest_repeats) return contrast::unclear;
  const auto clearly_below = [](const tools::spread& low, const tools::spread& high) {
    return low.highest < high.lowest && low.median * least_ratio <= high.median;
  };
  if (clearly_below(tools::spread_of(figures), tools::spread_of(baseline))) return contrast::lower;
  if (clearly_below(tools::spread_of(baseline), tools::spread_of(figures))) return contrast::higher;
  return contrast::unclear;
}

std::vector<double> judged_p99s(const arm_figures& arm) {
  std::vector<double> p99s;
  p99s.reserve(arm.runs.size());
  for (const run_figures& run : arm.runs) p99s.push_back(run.judged.p99_us);
  return p99s;
}

std::vector<double> capacities_of(const arm_figures& arm) {
  std::vector<double> rates;
  rates.reserve(arm.capacities.size());
  for (const capacity& each : arm.capacities) rates.push_back(each.requests_per_second);
  return rates;
}

std::string verdict_for(const results& measured) {
  const experiment& settings = measured.settings;
  if (!measured.cut_short_by.empty()) {
    return fmt::format(
        "No verdict: the comparison was cut short ({}). The runs that were finished follow.",
        measured.cut_short_by);
  }
  if (measured.loads.empty()) return {};
  const std::string lead =
      settings.simulated ? fmt::format("Simulated, on {} core(s): ", settings.server.cores) : "";
  if (settings.modes.size() == 1) {
    return fmt::format("{}One mode was measured, so there is nothing to compare: with {}, {}.",
                       lead, measured.loads[0].offered.name, alone(measured.loads[0], settings));
  }

  std::array<std::vector<std::string>, change_verbs.size()> by_kind;
  std::vector<std::string> only_queue_wins;
  for (const load_figures& figures : measured.loads) {
    const change found = change_to(figures.arms.back(), figures.arms.front());
    if (found.kind != change::gain && figures.arms.size() > 2 &&
        change_to(figures.arms[1], figures.arms.front()).kind == change::gain) {
      only_queue_wins.push_back(figures.offered.name);
    }
    // With many loads, the figures would bury the sentence.
    const bool with_figures =
        measured.loads.size() == 1 || (found.kind != change::unclear && measured.loads.size() <= 5);
    by_kind.at(found.kind)
        .push_back(with_figures ? fmt::format("{} ({})", figures.offered.name, found.figures)
                                : figures.offered.name);
  }
  std::vector<std::string> clauses;
  for (const auto kind : {change::gain, change::loss, change::unclear, change::overload}) {
    if (by_kind.at(kind).empty()) continue;
    clauses.push_back(fmt::format("{} with {}", change_verbs.at(kind), listed(by_kind.at(kind))));
  }
  return fmt::format(
      "{}--steal {} {}{}{}.{}", lead, to_string(settings.modes.back()), joined(clauses, "; it "),
      only_queue_wins.empty() ? ""
                              : fmt::format(" (but queue wins with {})", listed(only_queue_wins)),
      caveat_for(measured), price_of_stealing(measured));
}

std::string verdict_for(const load_figures& figures, const experiment& settings) {
  if (!has_runs(figures)) return {};
  if (figures.arms.size() == 1) return alone(figures, settings) + '.';
  std::vector<std::string> sentences;
  for (const arm_figures& arm : std::span(figures.arms).subspan(1)) {
    const change found = change_to(arm, figures.arms.front());
    sentences.push_back(
        fmt::format("{} {} ({})", arm.mode, change_verbs.at(found.kind), found.figures));
  }
  return fmt::format("Against off, {}.", listed(sentences));
}

std::string verdict_for(const trial_figures& figures) {
  if (figures.alternatives.size() < 2) return {};
  std::vector ranked = figures.alternatives;
  std::ranges::sort(ranked, {}, [](const auto& each) { return median(each.samples); });
  if (contrast_of(ranked[0].samples, ranked[1].samples) != contrast::lower)
    return "no clear difference";
  return fmt::format("{}: {:.2g} of the next", ranked[0].name,
                     median(ranked[0].samples) / median(ranked[1].samples));
}

std::string joined(const std::vector<std::string>& items, std::string_view between) {
  std::string text;
  for (const std::string& each : items)
    text.append(&each == items.data() ? "" : between).append(each);
  return text;
}

std::string spell_time(double microseconds) {
  if (microseconds < 999.5) return spell_number(microseconds) + " µs";
  if (microseconds < 999'500) return spell_number(microseconds / 1e3) + " ms";
  return spell_number(microseconds / 1e6) + " s";
}

std::string spell_number(double value) {
  if (std::abs(value) < 0.0005) return "0";
  if (std::abs(value) < 99.95) return fmt::format("{:.3g}", value);
  std::string digits = fmt::format("{:.0f}", value);
  for (std::size_t at = digits.size(); at > (value < 0 ? 4U : 3U);) digits.insert(at -= 3, 1, ',');
  return digits;
}

}  // namespace weft::compare
