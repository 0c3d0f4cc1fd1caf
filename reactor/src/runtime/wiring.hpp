// What the runtime takes from the layers above it. wiring.cpp is the one source file that sees
// them.
#pragma once

namespace weft::detail {

class cluster;

/// Gives each loop its balancer, if the settings call for stealing. Must be called before the loops
/// run.
void wire_stealing(cluster& cores);

}  // namespace weft::detail
