// Turns the samples of a run into its figures.
#pragma once

#include "compare/load/generator.hpp"
#include "compare/run/results.hpp"

#include <vector>

namespace weft::compare {

/// Summarises the latencies and the generator's lag. Requests from before `warm_up` are left out.
run_figures summarise(const load& offered, const schedule& planned,
                      const std::vector<sample>& samples, duration warm_up);

}  // namespace weft::compare
