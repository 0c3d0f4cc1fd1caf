// The stealing layer's one entry point.
#pragma once

namespace weft::detail {

class alarm_clock;
class cluster;

/// Gives each of the cluster's loops a balancer. Must be called before the loops run.
void install_stealing(cluster& cores, alarm_clock& alarm);

}  // namespace weft::detail
