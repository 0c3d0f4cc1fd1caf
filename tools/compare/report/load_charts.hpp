// The charts of one load.
#pragma once

#include "compare/report/chart.hpp"
#include "compare/run/results.hpp"

#include <vector>

namespace weft::compare {

/// Returns the load's charts, leaving out any for which nothing was measured.
std::vector<chart> charts_for(const load_figures& figures, const experiment& settings);

}  // namespace weft::compare
