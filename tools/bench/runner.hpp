// Running a row's arms in turn.
#pragma once

#include "results.hpp"

namespace weft::bench {

/// Each repeat runs every arm once, and starts one arm later than the repeat before. An arm that
/// throws is not run again, and loses its samples.
row_result run_row(const row& work, unsigned repeats, workbench& bench);

}  // namespace weft::bench
