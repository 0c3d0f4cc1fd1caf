// Results as text for the terminal, and as JSON.
#pragma once

#include "results.hpp"
#include "workbench.hpp"

#include <string>
#include <vector>

namespace weft::bench {

std::string to_text(const row_result& result);

/// How many targets were met, and which rows missed one.
std::string summary(const std::vector<row_result>& results);

/// `stolen_share` is the part of the run in which the hypervisor ran something else.
std::string to_json(const std::vector<row_result>& results, const workbench& bench,
                    double stolen_share);

}  // namespace weft::bench
