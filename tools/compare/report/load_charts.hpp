// The charts of one load.
#pragma once

#include "compare/report/chart.hpp"
#include "compare/run/results.hpp"

#include <vector>

namespace weft::compare {

/// Those for which there are figures.
std::vector<chart> charts_for(const load_figures& figures, const experiment& settings);

}  // namespace weft::compare
