// The threads that ask the system's resolver.
//
// getaddrinfo cannot be interrupted, and takes many seconds when a name server is silent. So each
// name gets a thread that nothing else needs and nobody waits for, not even the program's exit.
// Callers that want the same name share one look-up. One that all of its callers have left before
// it could start is dropped.
#pragma once

#include <weft/core/result.hpp>
#include <weft/net/address.hpp>
#include "net/src/host_and_port.hpp"

#include <vector>

namespace weft::net::detail {

/// Suspends until the answer is there, or the fiber is interrupted.
result<std::vector<address>> look_up(const host_and_port& name);

}  // namespace weft::net::detail
