// All of a runtime's fibers, as text.
#pragma once

#include "reactor/src/loop/cluster.hpp"

#include <string>

namespace weft::detail {

/// Must be called on a thread that is not one of the cluster's cores. `now` is a reading of the
/// cluster's clock.
std::string describe_fibers(cluster& cores, time_point now);

}  // namespace weft::detail
