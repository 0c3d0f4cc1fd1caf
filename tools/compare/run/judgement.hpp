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

  outcome found = outcome::open;
  /// Whether `figure` is of the highest loads that meet the latency target. If not, it is of the
  /// p99s.
  bool by_capacity = false;
  /// Both are the mode's value divided by that of `off`.
  paired_ratio figure;
  std::optional<paired_ratio> cpu_time;
};

struct judgement {
  /// One for each mode after `off`.
  std::vector<contest> contests;
  /// If this is set, the contests prove nothing.
  bool too_noisy = false;
  /// The index of the mode to use, among the load's arms.
  std::size_t recommended = 0;

  /// Whether more repeats could change the answer.
  [[nodiscard]] bool is_open() const noexcept;
};

judgement judge(const load_figures& figures, const experiment& settings);

std::vector<double> judged_p99s(const arm_figures& arm);
std::vector<double> capacities_of(const arm_figures& arm);

}  // namespace weft::compare
