// What the runtime takes from the layers above it. wiring.cpp is the one source file that sees
// them.
#pragma once

#include <memory>

namespace weft {

class runtime;
struct admin_options;

namespace detail {

class alarm_clock;
class cluster;

/// Gives each loop its balancer. Must be called before the loops run.
void wire_stealing(cluster& cores, alarm_clock& alarm);

/// Serves the admin endpoint of `subject` for as long as the result lives. Throws
/// `std::system_error` if it cannot listen.
std::shared_ptr<const void> wire_admin(const runtime& subject, const admin_options& options);

}  // namespace detail
}  // namespace weft
