// What the runs of one load show about each mode, and which mode to use.
#pragma once

#include "compare/run/paired_ratio.hpp"
#include "compare/run/results.hpp"

#include <cstdint>
#include <optional>
#include <vector>

namespace weft::compare {

/// The chance that a whole report claims any gain or loss which is not there.
inline constexpr double risk_of_false_verdict = 0.01;

/// How one mode compares with `off`.
struct contest {
  enum class outcome : std::uint8_t {
    wins,
    too_dear,  ///< It gains, but by a smaller factor than its CPU time rises.
    loses,
    same,  ///< The interval allows neither a gain nor a loss of a tenth.
    open,
    overloaded,  ///< Both modes are, so a p99 says nothing.
  };

  /// With a latency target it is the highest load that meets that, wherever the searches allow.
  enum class basis : std::uint8_t {
    capacity,
    p99,
    p99_since_target_missed,
    p99_since_generator_limit
  };

  [[nodiscard]] bool by_capacity() const noexcept { return judged_by == basis::capacity; }

  outcome found = outcome::open;
  basis judged_by = basis::p99;
  /// Both are the mode's value divided by that of `off`.
  paired_ratio figure;
  std::optional<paired_ratio> cpu_time;
};

struct judgement {
  /// One for each mode after `off`.
  std::vector<contest> contests;
  /// If this is set, the contests prove nothing.
  bool too_noisy = false;
  /// The `run_queue_share` of each noisy run.
  std::vector<double> noisy_shares;
  /// The index of the mode to use, among the load's arms.
  std::size_t recommended = 0;

  /// Whether more repeats could change the answer.
  [[nodiscard]] bool is_open() const noexcept;
};

judgement judge(const load_figures& figures, const experiment& settings);

std::vector<double> judged_p99s(const arm_figures& arm);
std::vector<double> capacities_of(const arm_figures& arm);

}  // namespace weft::compare
