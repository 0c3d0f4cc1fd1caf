// Runs every load against every mode.
#pragma once

#include "compare/run/results.hpp"

namespace weft::compare {

/// The time that the schedules of an experiment add up to, in seconds.
double scheduled_seconds(const experiment& settings);

/// Measures `into.settings`, and shows progress on standard error. If it throws, `into` has the
/// runs that were finished.
void run_comparison(results& into);

}  // namespace weft::compare
