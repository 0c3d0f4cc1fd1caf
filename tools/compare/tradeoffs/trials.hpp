// Small measurements, each of one figure under some alternatives.
#pragma once

#include "compare/run/results.hpp"

#include <functional>
#include <string>
#include <vector>

namespace weft::compare {

struct trial {
  struct alternative {
    std::string name;
    std::function<double()> measure;
  };

  std::string choice;
  std::string figure;
  std::string unit;
  std::vector<alternative> alternatives;
  std::string remark{};
};

/// Interleaves the alternatives and repeats them. If it throws, `into` has what was finished.
void run_trials(const std::vector<trial>& trials, results& into);

/// Each of the runtime's design choices against its alternative. They borrow `settings`.
std::vector<trial> tradeoff_trials(const experiment& settings);

/// What the simulation charges for, on this machine.
std::vector<trial> cost_trials(const experiment& settings);

/// In nanoseconds.
double time_each(unsigned count, const auto& body) {
  const time_point start = now();
  body();
  return static_cast<double>((now() - start).count()) / count;
}

/// Of equal requests, at `rate` for half a second.
run_figures run_even_load(experiment settings, double rate, double work_us = 0);

/// Arming and cancelling a timer on every core at once, in nanoseconds each.
double time_timer_wheels(unsigned cores, bool one_under_a_lock);

}  // namespace weft::compare
