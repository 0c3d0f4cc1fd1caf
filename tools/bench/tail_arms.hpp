// Arms that put one of weft-compare's scenarios on a server with two cores.
#pragma once

#include "row.hpp"
#include "server_arms.hpp"

namespace weft::bench {

/// Measures "p99_us", and "busy_cores", which is the server's CPU time divided by the elapsed time.
measurement under_scenario(const char* scenario, server target);

/// Runs `first` and then `second`, and reports as "more_cores" how much higher "busy_cores" is in
/// the second.
measurement extra_cpu(measurement first, measurement second);

}  // namespace weft::bench
