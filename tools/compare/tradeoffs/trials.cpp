#include "compare/tradeoffs/trials.hpp"

#include "compare/load/scenarios.hpp"
#include "compare/run/progress.hpp"
#include "compare/run/run.hpp"

#include <fmt/format.h>

namespace weft::compare {

void run_trials(const std::vector<trial>& trials, results& into) {
  constexpr double usual_seconds = 0.2;
  double steps = 0;
  for (const trial& each : trials) {
    auto& figures = into.trials.emplace_back(
        trial_figures{each.choice, each.figure, each.unit, {}, each.remark});
    for (const trial::alternative& option : each.alternatives)
      figures.alternatives.push_back({option.name, {}});
    steps += static_cast<double>(each.alternatives.size() * into.settings.repeats);
  }
  progress shown(steps * usual_seconds);
  for (unsigned repeat = 0; repeat < into.settings.repeats; ++repeat) {
    for (std::size_t index = 0; index < trials.size(); ++index) {
      const auto& alternatives = trials[index].alternatives;
      for (std::size_t step = 0; step < alternatives.size(); ++step) {
        const std::size_t chosen = (repeat + step) % alternatives.size();
        shown.show(fmt::format("{}: {}", trials[index].choice, alternatives[chosen].name));
        into.trials[index].alternatives[chosen].samples.push_back(alternatives[chosen].measure());
        shown.done(usual_seconds);
      }
    }
  }
}

run_figures run_even_load(experiment settings, double rate, double work_us) {
  load offered = find_scenario("balanced").make(0, settings.server.cores);
  offered.classes[0].mean_work_us = work_us;
  settings.warm_up = std::chrono::milliseconds(50);
  const schedule planned =
      plan(offered, {rate, std::chrono::milliseconds(500), settings.server.cores,
                     settings.connections, settings.seed});
  return (settings.simulated
              ? run_simulated(settings, offered, planned, steal_mode::off, settings.seed)
              : run_for_real(settings, offered, planned, steal_mode::off))
      .figures;
}

}  // namespace weft::compare
