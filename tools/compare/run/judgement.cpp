#include "compare/run/judgement.hpp"

#include "common/statistics.hpp"

#include <algorithm>
#include <span>

namespace weft::compare {
namespace {

/// A smaller difference is not worth a claim, however sure it is.
constexpr double least_difference = 1.05;
constexpr double negligible_difference = 1.1;

/// The whole risk is shared evenly by the loads, the modes, and the looks that are taken at the
/// figures while repeats are added.
double risk_of_each_test(const experiment& settings) {
  const std::size_t tests =
      settings.loads.size() * (settings.modes.size() - 1) * (settings.doublings + 1);
  return risk_of_false_verdict / static_cast<double>(std::max<std::size_t>(tests, 1));
}

std::vector<double> of_each_run(const arm_figures& arm, const auto& figure) {
  std::vector<double> values;
  values.reserve(arm.runs.size());
  for (const run_figures& run : arm.runs) values.push_back(figure(run));
  return values;
}

bool is_overloaded(const arm_figures& arm) {
  return 2 * std::ranges::count_if(arm.runs, &run_figures::overloaded) > std::ssize(arm.runs);
}

/// A search that met the target at no load counts as half of the lowest load that was tried.
std::vector<double> capacities_above_zero(const arm_figures& arm) {
  double lowest = arm.runs.front().requests_per_second;
  for (const run_figures& run : arm.sweep) lowest = std::min(lowest, run.requests_per_second);
  std::vector<double> rates = capacities_of(arm);
  std::ranges::replace(rates, 0.0, lowest / 2);
  return rates;
}

/// Only the planned repeats decide this, so that further ones cannot try another test.
contest::basis basis_for(const arm_figures& arm, const arm_figures& off, std::size_t repeats) {
  const auto planned = [repeats](const arm_figures& which) {
    return std::span(which.capacities).first(std::min(repeats, which.capacities.size()));
  };
  const auto median = [&](const arm_figures& which) {
    return tools::spread_of(planned(which),
                            [](const capacity& each) { return each.requests_per_second; })
        .median;
  };
  if (arm.capacities.empty() || off.capacities.empty()) return contest::basis::p99;
  if (median(arm) + median(off) == 0) return contest::basis::p99_since_target_missed;
  if (std::ranges::any_of(planned(off), &capacity::lower_bound))
    return contest::basis::p99_since_generator_limit;
  return contest::basis::capacity;
}

/// It leaves out the repeats in which `off` may manage more than was found.
paired_ratio capacity_ratio(const arm_figures& arm, const arm_figures& off, double risk) {
  std::vector<double> baseline = capacities_above_zero(off);
  for (std::size_t repeat = 0; repeat < baseline.size(); ++repeat) {
    if (off.capacities[repeat].lower_bound) baseline[repeat] = 0;
  }
  return ratio_of(capacities_above_zero(arm), baseline, risk);
}

std::optional<paired_ratio> price_of(const arm_figures& arm, const arm_figures& off, double risk) {
  for (const auto figure : {&run_figures::cpu_us_per_request, &run_figures::cpu_cores}) {
    const auto value = [figure](const run_figures& run) { return (run.*figure).value_or(0); };
    const paired_ratio found = ratio_of(of_each_run(arm, value), of_each_run(off, value), risk);
    if (found.pairs > 0) return found;
  }
  return std::nullopt;
}

/// The figure turned so that lower is better.
paired_ratio as_loss(const contest& each) {
  const paired_ratio& plain = each.figure;
  if (!each.by_capacity()) return plain;
  return {1 / plain.ratio, 1 / plain.highest, 1 / plain.lowest, plain.pairs};
}

/// Below 1, a mode's gain is worth its price.
double gain_and_price(const contest& each) {
  return as_loss(each).ratio * each.cpu_time.value_or(paired_ratio()).ratio;
}

contest::outcome outcome_of(const contest& each) {
  const paired_ratio loss = as_loss(each);
  if (loss.highest < 1 && loss.ratio <= 1 / least_difference) {
    return gain_and_price(each) < 1 ? contest::outcome::wins : contest::outcome::too_dear;
  }
  if (loss.lowest > 1 && loss.ratio >= least_difference) return contest::outcome::loses;
  const bool narrow =
      loss.lowest > 1 / negligible_difference && loss.highest < negligible_difference;
  return narrow ? contest::outcome::same : contest::outcome::open;
}

contest hold_contest(const arm_figures& arm, const arm_figures& off, const experiment& settings) {
  const double risk = risk_of_each_test(settings);
  contest made{.judged_by = basis_for(arm, off, settings.repeats),
               .figure = {},
               .cpu_time = price_of(arm, off, risk)};
  made.figure = made.by_capacity() ? capacity_ratio(arm, off, risk)
                                   : ratio_of(judged_p99s(arm), judged_p99s(off), risk);
  made.found = outcome_of(made);
  if (!made.by_capacity() && is_overloaded(arm) && is_overloaded(off))
    made.found = contest::outcome::overloaded;
  // The server may manage more than a search found which the generator's limit ended.
  if (made.by_capacity() && made.found == contest::outcome::loses &&
      std::ranges::any_of(arm.capacities, &capacity::lower_bound)) {
    made.found = contest::outcome::open;
  }
  return made;
}

/// For each repeat, the figure turned so that lower is better, times the CPU time.
std::vector<double> burdens_of(const arm_figures& arm, bool by_capacity) {
  std::vector<double> burdens = by_capacity ? capacities_above_zero(arm) : judged_p99s(arm);
  for (std::size_t repeat = 0; repeat < burdens.size(); ++repeat) {
    const run_figures& run = arm.runs[repeat];
    const double cpu_time = run.cpu_us_per_request.value_or(run.cpu_cores.value_or(1));
    burdens[repeat] = by_capacity ? cpu_time / burdens[repeat] : cpu_time * burdens[repeat];
  }
  return burdens;
}

}  // namespace

bool judgement::is_open() const noexcept {
  return !too_noisy && std::ranges::count(contests, contest::outcome::open, &contest::found) > 0;
}

judgement judge(const load_figures& figures, const experiment& settings) {
  judgement made;
  std::size_t runs = 0;
  const auto weigh_noise = [&](const run_figures& run) {
    ++runs;
    if (run.noisy) made.noisy_shares.push_back(run.run_queue_share.value_or(0));
  };
  for (const arm_figures& arm : figures.arms) {
    for (const run_figures& run : arm.runs) weigh_noise(run);
    // A search goes past what the server can do on purpose, and it then competes with the
    // generator.
    for (const run_figures& run : arm.sweep) {
      if (settings.slo && !run.overloaded) weigh_noise(run);
    }
  }
  made.too_noisy = 3 * made.noisy_shares.size() > runs;
  const double risk = risk_of_each_test(settings);
  for (const arm_figures& arm : std::span(figures.arms).subspan(1)) {
    const contest& held =
        made.contests.emplace_back(hold_contest(arm, figures.arms.front(), settings));
    if (made.too_noisy || held.found != contest::outcome::wins) continue;
    // A later mode does all that an earlier one does. So chance does not pick between two winners:
    // the later one is taken unless the earlier is clearly better.
    const auto burdens = [&](const arm_figures& which) {
      return burdens_of(which, held.by_capacity());
    };
    if (made.recommended == 0 ||
        ratio_of(burdens(figures.arms[made.recommended]), burdens(arm), risk).highest >= 1) {
      made.recommended = made.contests.size();
    }
  }
  return made;
}

std::vector<double> judged_p99s(const arm_figures& arm) {
  return of_each_run(arm, [](const run_figures& run) { return run.judged.p99_us; });
}

std::vector<double> capacities_of(const arm_figures& arm) {
  std::vector<double> rates;
  rates.reserve(arm.capacities.size());
  for (const capacity& each : arm.capacities) rates.push_back(each.requests_per_second);
  return rates;
}

}  // namespace weft::compare
