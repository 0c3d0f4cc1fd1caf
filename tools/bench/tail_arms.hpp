// Arms that put one of weft-compare's scenarios on a server with two cores.
#pragma once

#include "compare/load/load.hpp"
#include "row.hpp"
#include "server_arms.hpp"

namespace weft::bench {

/// Measures "median_us", "p98_us", "p99_us", "cpu_us" for each request, and "busy_cores", which is
/// the server's CPU time divided by the elapsed time. With background work there is "spare_share"
/// too. An overload, which has its own number of connections, gives "goodput" and "good_p99_us".
measurement under_open_load(compare::load offered, server target);
measurement under_scenario(const char* scenario, server target);

/// A thousand requests a second for `/count`, with no work of their own.
compare::load light_counting();

/// Three thousand requests of 30 µs a second, spread evenly.
compare::load light_spinning();

/// Runs `first` and then `second`, and reports as "more_cores" how much higher "busy_cores" is in
/// the second.
measurement extra_cpu(measurement first, measurement second);

}  // namespace weft::bench
