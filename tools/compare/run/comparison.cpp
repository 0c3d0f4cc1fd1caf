#include "compare/run/comparison.hpp"

#include "common/statistics.hpp"
#include "compare/run/capacity_search.hpp"
#include "compare/run/probes.hpp"
#include "compare/run/progress.hpp"
#include "compare/run/run.hpp"

#include <fmt/format.h>

namespace weft::compare {
namespace {

constexpr std::size_t most_retries = 2;

double seconds_of(duration span) noexcept {
  return std::chrono::duration<double>(span).count();
}

class comparison {
 public:
  explicit comparison(results& into)
      : settings_(into.settings), results_(into), progress_(scheduled_seconds(settings_)) {
    for (const load& offered : settings_.loads) {
      load_figures& figures = results_.loads.emplace_back(load_figures{offered, {}});
      for (const steal_mode mode : settings_.modes) {
        figures.arms.push_back(
            {std::string(settings_.already_running() ? "as it runs" : to_string(mode))});
      }
    }
  }

  void run() {
    for (unsigned repeat = 0; repeat < settings_.repeats; ++repeat) {
      for (load_figures& figures : results_.loads) {
        measure_arms(figures, figures.offered.requests_per_second, &arm_figures::runs);
      }
      ++first_arm_;
    }
    for (load_figures& figures : results_.loads) {
      for (const double multiple : settings_.sweep) {
        measure_arms(figures, figures.offered.requests_per_second * multiple, &arm_figures::sweep);
        ++first_arm_;
      }
      for (unsigned repeat = 0; settings_.slo && repeat < settings_.repeats; ++repeat) {
        find_capacities(figures, *settings_.slo, repeat);
        ++first_arm_;
      }
    }
    if (settings_.probes) measure_probes(results_, progress_);
  }

 private:
  /// Returns the index of the mode that runs at `step`. The order rotates, so that no mode always
  /// goes first.
  [[nodiscard]] std::size_t arm_at(std::size_t step) const noexcept {
    return (first_arm_ + step) % settings_.modes.size();
  }

  void measure_arms(load_figures& figures, double rate,
                    std::vector<run_figures> arm_figures::* list) {
    ++seed_;
    for (std::size_t step = 0; step < figures.arms.size(); ++step) {
      run_figures run = measure(figures, arm_at(step), rate);
      (figures.arms[arm_at(step)].*list).push_back(std::move(run));
    }
  }

  void find_capacities(load_figures& figures, duration slo, unsigned repeat) {
    const double target_us = tools::in_microseconds(slo);
    const double seconds = seconds_of(settings_.run_time(figures.offered));
    const auto record = [&](capacity_search& search, const run_figures& run) {
      search.record(run.judged.p99_us <= target_us, run.generator_lag_p99_us > target_us / 2);
    };
    // The lowest rate to try gives a run a hundred requests, which a p99 needs.
    std::vector searches(figures.arms.size(),
                         capacity_search(figures.offered.requests_per_second, 100 / seconds,
                                         most_requests_in_a_run / seconds));
    for (std::size_t arm = 0; arm < searches.size(); ++arm) {
      record(searches[arm], figures.arms[arm].runs[repeat]);
    }
    double steps_unused = capacity_search::usual_steps * static_cast<double>(searches.size());
    while (!std::ranges::all_of(searches, &capacity_search::finished)) {
      ++seed_;
      for (std::size_t step = 0; step < searches.size(); ++step) {
        const std::size_t arm = arm_at(step);
        if (searches[arm].finished()) continue;
        --steps_unused;
        run_figures run = measure(figures, arm, searches[arm].next());
        record(searches[arm], figures.arms[arm].sweep.emplace_back(std::move(run)));
      }
    }
    progress_.skip(steps_unused * seconds);
    for (std::size_t arm = 0; arm < searches.size(); ++arm) {
      figures.arms[arm].capacities.push_back(searches[arm].found());
    }
  }

  run_figures measure(load_figures& figures, std::size_t index, double rate) {
    const load& offered = figures.offered;
    const steal_mode mode = settings_.modes[index];
    arm_figures& arm = figures.arms[index];
    const duration length = settings_.run_time(offered);
    const schedule planned =
        plan(offered, {rate, length, settings_.server.cores, offered.connections, seed_});
    for (std::size_t retries = 0;; ++retries) {
      progress_.show(fmt::format("{}{}, stealing {}, {:.0f} requests/s{}",
                                 settings_.simulated ? "simulated " : "", offered.name, arm.mode,
                                 rate, retries > 0 ? " (again: the machine paused)" : ""));
      run_outcome outcome = settings_.simulated
                                ? run_simulated(settings_, offered, planned, mode, seed_)
                                : run_for_real(settings_, offered, planned, mode);
      results_.driver = outcome.driver;
      results_.real_time_generator = outcome.real_time_generator;
      if (!outcome.mode.empty()) arm.mode = outcome.mode;
      outcome.figures.requests_per_second = rate;
      if (!outcome.figures.disturbed || retries == most_retries ||
          progress_.elapsed() + length + progress_.left() > settings_.time_for_retries) {
        progress_.done(seconds_of(length));
        return std::move(outcome.figures);
      }
      arm.discarded.push_back(std::move(outcome.figures));
    }
  }

  const experiment& settings_;
  results& results_;
  progress progress_;
  // The factor keeps neighbouring seeds from sharing a schedule.
  std::uint64_t seed_ = settings_.seed * 1'000'003;
  std::size_t first_arm_ = 0;
};

}  // namespace

double scheduled_seconds(const experiment& settings) {
  const std::size_t searching = settings.slo ? settings.repeats * capacity_search::usual_steps : 0;
  const std::size_t runs =
      (settings.repeats + settings.sweep.size() + searching) * settings.modes.size();
  double seconds = 0;
  for (const load& offered : settings.loads) {
    seconds += static_cast<double>(runs) * seconds_of(settings.run_time(offered));
  }
  return seconds;
}

void run_comparison(results& into) {
  comparison(into).run();
}

}  // namespace weft::compare
