// What a runtime reports about itself.
#pragma once

#include "reactor/src/loop/cluster.hpp"

#include <string>

namespace weft::detail {

/// Any thread. The program's own metrics follow the runtime's.
std::string metrics_text(const cluster& cores);

}  // namespace weft::detail
