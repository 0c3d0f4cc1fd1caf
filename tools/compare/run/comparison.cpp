#include "compare/run/comparison.hpp"

#include "common/statistics.hpp"
#include "compare/run/admin_client.hpp"
#include "compare/run/capacity_search.hpp"
#include "compare/run/judgement.hpp"
#include "compare/run/probes.hpp"
#include "compare/run/progress.hpp"

#include <fmt/format.h>

#include <numeric>
#include <random>

namespace weft::compare {
namespace {

constexpr std::size_t most_retries = 2;

double seconds_of(duration span) noexcept {
  return std::chrono::duration<double>(span).count();
}

double error_share(const run_figures& run) noexcept {
  return static_cast<double>(run.judged.errors) /
         static_cast<double>(std::max<std::size_t>(run.judged.requests, 1));
}

/// The time that one more repeat of a load has schedules for.
double seconds_for_repeat(const experiment& settings, const load& offered) {
  const std::size_t runs =
      settings.modes.size() * (1 + (settings.slo ? capacity_search::usual_steps : 0));
  return static_cast<double>(runs) * seconds_of(settings.run_time(offered));
}

class comparison {
 public:
  comparison(results& into, const run_maker& make_run, progress& shown)
      : settings_(into.settings), results_(into), make_run_(make_run), progress_(shown) {
    if (settings_.time_limit) seconds_allowed_ = seconds_of(*settings_.time_limit);
    for (const load& offered : settings_.loads) {
      load_figures& figures = results_.loads.emplace_back(load_figures{offered, {}});
      for (const steal_mode mode : settings_.modes) {
        const bool unknown = settings_.already_running() && !settings_.admin;
        figures.arms.push_back({std::string(unknown ? "as it runs" : to_string(mode))});
      }
    }
  }

  void make_planned_runs() {
    for (unsigned repeat = 0; repeat < settings_.repeats; ++repeat) {
      for (load_figures& figures : results_.loads) add_repeat(figures);
    }
    for (load_figures& figures : results_.loads) {
      for (const double multiple : settings_.sweep) {
        measure_arms(figures, figures.offered.requests_per_second * multiple, &arm_figures::sweep);
      }
    }
  }

  /// The figures are judged only after each doubling. Judging after every repeat would give chance
  /// more tries than the intervals allow for.
  void repeat_while_open() {
    if (!seconds_allowed_) {
      const double least_extra = settings_.simulated ? 0 : 120;
      seconds_allowed_ = seconds_with(0) + std::max(seconds_with(0) / 2, least_extra);
    }
    for (unsigned doubling = 0; doubling < settings_.doublings; ++doubling) {
      std::vector<load_figures*> open;
      for (load_figures& figures : results_.loads) {
        if (judge(figures, settings_).is_open()) open.push_back(&figures);
      }
      for (unsigned repeat = 0; repeat < settings_.repeats << doubling; ++repeat) {
        for (load_figures* figures : open) {
          const double work = seconds_for_repeat(settings_, figures->offered);
          if (!has_time_for(work)) return;
          progress_.add(work);
          add_repeat(*figures);
        }
      }
    }
  }

 private:
  /// How long the comparison will take with `work` more seconds of schedules. A simulation counts
  /// virtual time, so that it repeats exactly.
  [[nodiscard]] double seconds_with(double work) const noexcept {
    return settings_.simulated ? progress_.total() + work
                               : seconds_of(progress_.elapsed() + progress_.left(work));
  }

  [[nodiscard]] bool has_time_for(double work) const noexcept {
    return !seconds_allowed_ || seconds_with(work) <= *seconds_allowed_;
  }

  /// The indices of the modes. With a random order, no drift of the machine or of a service's own
  /// traffic can favour one mode.
  [[nodiscard]] std::vector<std::size_t> random_order() {
    std::vector<std::size_t> arms(settings_.modes.size());
    std::iota(arms.begin(), arms.end(), 0);
    std::ranges::shuffle(arms, orders_);
    return arms;
  }

  void add_repeat(load_figures& figures) {
    measure_arms(figures, figures.offered.requests_per_second, &arm_figures::runs);
    if (settings_.slo) find_capacities(figures, *settings_.slo);
  }

  void measure_arms(load_figures& figures, double rate,
                    std::vector<run_figures> arm_figures::* list) {
    ++seed_;
    for (const std::size_t arm : random_order()) {
      run_figures run = measure(figures, arm, rate);
      (figures.arms[arm].*list).push_back(std::move(run));
    }
  }

  void find_capacities(load_figures& figures, duration slo) {
    const double target_us = tools::in_microseconds(slo);
    const double seconds = seconds_of(settings_.run_time(figures.offered));
    // A server that turns requests away answers them quickly, but has not met the target.
    const double most_errors = 0.02 + 1.2 * error_share(figures.arms.front().runs.back());
    const auto record = [&](capacity_search& search, const run_figures& run) {
      search.record(run.judged.p99_us <= target_us && error_share(run) <= most_errors,
                    run.generator_lag_p99_us > target_us / 2);
    };
    // The lowest rate to try gives a run a hundred requests, which a p99 needs.
    std::vector searches(figures.arms.size(),
                         capacity_search(figures.offered.requests_per_second, 100 / seconds,
                                         most_requests_in_a_run / seconds));
    for (std::size_t arm = 0; arm < searches.size(); ++arm) {
      record(searches[arm], figures.arms[arm].runs.back());
    }
    double steps_unused = capacity_search::usual_steps * static_cast<double>(searches.size());
    while (!std::ranges::all_of(searches, &capacity_search::finished)) {
      ++seed_;
      for (const std::size_t arm : random_order()) {
        if (searches[arm].finished()) continue;
        --steps_unused;
        run_figures run = measure(figures, arm, searches[arm].next());
        record(searches[arm], figures.arms[arm].sweep.emplace_back(std::move(run)));
      }
    }
    progress_.add(-steps_unused * seconds);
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
      run_outcome outcome = make_run_(offered, planned, mode, seed_);
      results_.driver = outcome.driver;
      results_.real_time_generator = outcome.real_time_generator;
      if (!outcome.mode.empty()) arm.mode = outcome.mode;
      outcome.figures.requests_per_second = rate;
      if (!outcome.figures.disturbed || retries == most_retries ||
          !has_time_for(seconds_of(length))) {
        progress_.done(seconds_of(length));
        return std::move(outcome.figures);
      }
      arm.discarded.push_back(std::move(outcome.figures));
    }
  }

  const experiment& settings_;
  results& results_;
  const run_maker& make_run_;
  progress& progress_;
  std::optional<double> seconds_allowed_;
  // The factor keeps neighbouring seeds from sharing a schedule.
  std::uint64_t seed_ = settings_.seed * 1'000'003;
  std::mt19937_64 orders_{settings_.seed};
};

run_outcome run_live(const experiment& settings, mode_trials& trials, const load& offered,
                     const schedule& planned, steal_mode mode) {
  constexpr duration time_for_metrics = std::chrono::seconds(2);
  run_outcome outcome = run_for_real(settings, offered, planned, mode, [&] {
    trials.try_out(mode, settings.run_time(offered) + settings.patience() + time_for_metrics);
  });
  trials.require_undisturbed();
  if (outcome.mode != to_string(mode)) {
    throw std::runtime_error(
        fmt::format("the trial of {} ran out before its window had ended", to_string(mode)));
  }
  return outcome;
}

}  // namespace

double scheduled_seconds(const experiment& settings) {
  const auto swept = static_cast<double>(settings.sweep.size() * settings.modes.size());
  double seconds = 0;
  for (const load& offered : settings.loads) {
    seconds += settings.repeats * seconds_for_repeat(settings, offered) +
               swept * seconds_of(settings.run_time(offered));
  }
  return seconds;
}

void run_comparison(results& into) {
  const experiment& settings = into.settings;
  std::optional<mode_trials> trials;
  if (settings.admin) trials.emplace(*settings.admin);
  const run_maker make_run = [&](const load& offered, const schedule& planned, steal_mode mode,
                                 std::uint64_t seed) {
    if (settings.simulated) return run_simulated(settings, offered, planned, mode, seed);
    return trials ? run_live(settings, *trials, offered, planned, mode)
                  : run_for_real(settings, offered, planned, mode);
  };
  progress shown(scheduled_seconds(settings));
  comparison runs(into, make_run, shown);
  runs.make_planned_runs();
  if (settings.probes) measure_probes(into, shown);
  runs.repeat_while_open();
}

void run_comparison(results& into, const run_maker& make_run) {
  progress hidden(scheduled_seconds(into.settings), false);
  comparison runs(into, make_run, hidden);
  runs.make_planned_runs();
  runs.repeat_while_open();
}

}  // namespace weft::compare
