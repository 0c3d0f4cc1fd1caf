// What a runtime reports about itself.
#pragma once

#include "reactor/src/loop/cluster.hpp"

#include <string>

namespace weft::detail {

/// Returns the runtime's metrics, followed by the program's own. Any thread may call it.
std::string metrics_text(const cluster& cores);

}  // namespace weft::detail
