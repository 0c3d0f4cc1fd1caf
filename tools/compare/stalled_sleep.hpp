// How long a timer waits behind a stuck core.
#pragma once

#include <weft/core/time.hpp>
#include <weft/reactor/config.hpp>

namespace weft::compare {

/// The time that a mobile fiber's sleep of 20 ms takes, if its core then spins for 300 ms.
duration measure_stalled_sleep(const config& settings);

}  // namespace weft::compare
