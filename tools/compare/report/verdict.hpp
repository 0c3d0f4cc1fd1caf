// What the figures say, in words.
#pragma once

#include "common/statistics.hpp"
#include "compare/run/results.hpp"

#include <string>

namespace weft::compare {

enum class contrast : std::uint8_t { lower, unclear, higher };

/// Of `figures` against `baseline`, one for each repeat. A difference is clear if there are three
/// or more repeats, their ranges do not overlap, and the medians differ by 5% or more.
contrast contrast_of(const std::vector<double>& figures, const std::vector<double>& baseline);

std::vector<double> judged_p99s(const arm_figures& arm);
std::vector<double> capacities_of(const arm_figures& arm);

/// One or two sentences each.
std::string verdict_for(const results& measured);
std::string verdict_for(const load_figures& figures, const experiment& settings);
std::string verdict_for(const trial_figures& figures);

/// Not fmt's or Boost's, which both draw false warnings from GCC 12.
std::string joined(const std::vector<std::string>& items, std::string_view between);

/// "640 µs", "4.6 ms".
std::string spell_time(double microseconds);

/// Three digits, or more if the whole part has more, with commas.
std::string spell_number(double value);

}  // namespace weft::compare
