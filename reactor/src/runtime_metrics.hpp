// What a runtime reports about itself.
#pragma once

#include <weft/reactor/detail/cluster.hpp>

#include <string>

namespace weft::detail {

/// Any thread. The program's own metrics follow the runtime's.
std::string metrics_text(const cluster& cores);

}  // namespace weft::detail
