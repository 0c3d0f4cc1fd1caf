// Binding a socket to an address that an earlier run of the program may not have let go of.
#pragma once

#include <weft/core/result.hpp>
#include <weft/net/address.hpp>
#include <weft/reactor/descriptor.hpp>

namespace weft::net::detail {

/// Replaces a Unix socket's file that nothing is bound to any more. If the address is in use, tries
/// again for a second, or until the fiber is interrupted.
result<void> bind_to(const descriptor& fd, const address& local) noexcept;

}  // namespace weft::net::detail
