// Runs every load against every mode.
#pragma once

#include "compare/run/results.hpp"
#include "compare/run/run.hpp"

#include <functional>

namespace weft::compare {

/// The time that the schedules of an experiment add up to, in seconds, without further repeats.
double scheduled_seconds(const experiment& settings);

/// Makes one run of a load, given its schedule, the mode and a seed.
using run_maker =
    std::function<run_outcome(const load&, const schedule&, steal_mode, std::uint64_t)>;

/// Measures `into.settings`, and shows progress on standard error. If it throws, `into` has the
/// runs that were finished.
void run_comparison(results& into);

/// Does the same with runs that `make_run` provides, and shows nothing.
void run_comparison(results& into, const run_maker& make_run);

}  // namespace weft::compare
