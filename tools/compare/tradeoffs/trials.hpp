// Trials: small measurements that each compare one figure across a few alternatives.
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

/// Runs the alternatives of each trial in turn, and repeats them. If it throws, `into` holds the
/// trials that were finished.
void run_trials(const std::vector<trial>& trials, results& into);

/// Returns trials that compare each of the runtime's design choices with its alternative. They
/// refer to `settings`, which must outlive them.
std::vector<trial> tradeoff_trials(const experiment& settings);

/// Returns trials that measure, on this machine, the costs that the simulation models.
std::vector<trial> cost_trials(const experiment& settings);

/// Runs `body` once, which must make `count` operations. Returns the nanoseconds for each.
double time_each(unsigned count, const auto& body) {
  const time_point start = now();
  body();
  return static_cast<double>((now() - start).count()) / count;
}

/// Runs a load of equal requests, at `rate` a second for half a second.
run_figures run_even_load(experiment settings, double rate, double work_us = 0);

/// Returns the nanoseconds that it takes to arm and cancel one timer while every core does the
/// same.
double time_timer_wheels(unsigned cores, bool one_under_a_lock);

}  // namespace weft::compare
