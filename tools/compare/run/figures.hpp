// Turns the samples and metrics of a run into its figures.
#pragma once

#include "compare/load/generator.hpp"
#include "compare/run/results.hpp"

#include <string>
#include <string_view>
#include <vector>

namespace weft::compare {

/// Summarises the latencies and the generator's lag. Requests from before `warm_up` are left out.
run_figures summarise(const load& offered, const schedule& planned,
                      const std::vector<sample>& samples, duration warm_up);

/// The value of a label of `weft_runtime_info` in a server's metrics. Empty if there is none.
std::string runtime_setting(std::string_view metrics, std::string_view label);

/// Returns what a weft server counted between two readings of its metrics that were taken `span`
/// apart. Returns nothing if the metrics are not a weft server's.
std::optional<server_figures> counted_between(std::string_view before, std::string_view after,
                                              duration span);

}  // namespace weft::compare
