// Runs one schedule against one server, which is either real or simulated.
#pragma once

#include "compare/run/experiment.hpp"
#include "compare/run/results.hpp"

#include <functional>
#include <string>

namespace weft::compare {

struct run_outcome {
  run_figures figures;
  /// The steal mode and the driver that the server reports in its metrics. They are empty if it
  /// reports none.
  std::string mode{};
  std::string driver{};
  bool real_time_generator = false;
};

/// Throws, with the cause, if the server fails or is not in `mode`. `when_connected` is called just
/// before the measuring begins.
run_outcome run_for_real(const experiment& settings, const load& offered, const schedule& planned,
                         steal_mode mode, const std::function<void()>& when_connected = {});

/// Runs weft-httpd's routes or the user's service on a simulated host, with a client that costs
/// nothing.
run_outcome run_simulated(const experiment& settings, const load& offered, const schedule& planned,
                          steal_mode mode, std::uint64_t seed);

}  // namespace weft::compare
