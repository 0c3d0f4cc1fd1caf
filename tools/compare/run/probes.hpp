// Two things that no load shows: how long a timer waits behind a stuck core, and what idling costs.
#pragma once

#include <weft/core/time.hpp>
#include <weft/reactor/config.hpp>
#include "compare/run/progress.hpp"
#include "compare/run/results.hpp"

namespace weft::compare {

/// Returns how long a mobile fiber's sleep of 20 ms really takes if another fiber then holds its
/// core for 300 ms.
duration measure_stalled_sleep(config settings);

/// Fills in `into.probes`.
void measure_probes(results& into, const progress& shown);

}  // namespace weft::compare
