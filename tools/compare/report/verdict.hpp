// What the figures say, in words.
#pragma once

#include "common/statistics.hpp"
#include "compare/run/results.hpp"

#include <string>

namespace weft::compare {

enum class contrast : std::uint8_t { lower, unclear, higher };

/// Compares `figures` with `baseline`; each holds one value for each repeat. A difference is clear
/// if there are three or more repeats, their ranges do not overlap, and the medians differ by 5% or
/// more.
contrast contrast_of(const std::vector<double>& figures, const std::vector<double>& baseline);

std::vector<double> judged_p99s(const arm_figures& arm);
std::vector<double> capacities_of(const arm_figures& arm);

/// Each of these functions returns a verdict of one or two sentences.
std::string verdict_for(const results& measured);
std::string verdict_for(const load_figures& figures, const experiment& settings);
std::string verdict_for(const trial_figures& figures);

/// Joins `items` with `between`. The join functions of fmt and Boost both draw false warnings from
/// GCC 12.
std::string joined(const std::vector<std::string>& items, std::string_view between);

/// Formats a time with a fitting unit, such as "640 µs" or "4.6 ms".
std::string spell_time(double microseconds);

/// Formats a number with three significant digits, or with all the digits of its whole part if
/// those are more. Commas separate the thousands.
std::string spell_number(double value);

}  // namespace weft::compare
