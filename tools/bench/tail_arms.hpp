// Arms that put one of weft-compare's scenarios on a server with two cores.
#pragma once

#include "row.hpp"
#include "server_arms.hpp"

namespace weft::bench {

/// Gives "p99_us", and "busy_cores": CPU time over elapsed time.
measurement under_scenario(const char* scenario, server target);

/// Gives "more_cores": how much higher `busy_cores` is in the second, measured right after the
/// first.
measurement extra_cpu(measurement first, measurement second);

}  // namespace weft::bench
