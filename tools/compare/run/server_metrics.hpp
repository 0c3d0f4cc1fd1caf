// Reads a weft server's metrics.
#pragma once

#include "compare/run/results.hpp"

#include <optional>
#include <string>
#include <string_view>

namespace weft::compare {

/// The value of a label of `weft_runtime_info`. Empty if there is none.
std::string runtime_setting(std::string_view metrics, std::string_view label);

/// The sum of all the lines of the counter `weft_NAME_total`. Empty if there are none.
std::optional<double> counter_total(std::string_view metrics, std::string_view name);

/// It is 0 if the metrics are not a weft server's.
unsigned cores_in(std::string_view metrics);

/// Returns what a weft server counted between two readings of its metrics that were taken `span`
/// apart. Returns nothing if the metrics are not a weft server's.
std::optional<server_figures> counted_between(std::string_view before, std::string_view after,
                                              duration span);

}  // namespace weft::compare
