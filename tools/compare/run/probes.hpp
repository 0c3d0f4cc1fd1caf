// Two things that no load shows: how long a timer waits behind a stuck core, and what idling costs.
#pragma once

#include <weft/core/time.hpp>
#include <weft/reactor/config.hpp>
#include "compare/run/progress.hpp"
#include "compare/run/results.hpp"

namespace weft::compare {

/// The time that a mobile fiber's sleep of 20 ms takes, if its core then spins for 300 ms.
duration measure_stalled_sleep(config settings);

/// Fills in `into.probes`.
void measure_probes(results& into, const progress& shown);

}  // namespace weft::compare
