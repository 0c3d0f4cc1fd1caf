// What the figures say, in words.
#pragma once

#include "compare/run/paired_ratio.hpp"
#include "compare/run/results.hpp"

#include <string>

namespace weft::compare {

/// Each of these functions returns a verdict of a few sentences.
std::string verdict_for(const results& measured);
std::string verdict_for(const load_figures& figures, const experiment& settings);
std::string verdict_for(const trial_figures& figures);

/// Whether every mode has been run under that load.
bool has_runs(const load_figures& figures);

/// Formats a ratio and its interval, such as "0.52 (0.41 to 0.66)".
std::string spell_ratio(const paired_ratio& found);

}  // namespace weft::compare
