// What the runtime takes from the layers above it. wiring.cpp is the one source file that sees
// them.
#pragma once

namespace weft {

namespace detail {

class alarm_clock;
class cluster;

/// Gives each loop its balancer. Must be called before the loops run.
void wire_stealing(cluster& cores, alarm_clock& alarm);

}  // namespace detail
}  // namespace weft
