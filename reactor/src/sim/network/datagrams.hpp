// UDP and Unix datagrams in the simulated network. Both calls return a negative errno for a
// failure.
#pragma once

#include "reactor/src/sim/network/simulated_socket.hpp"

namespace weft::detail {

int send_datagram(wires& between, const simulated_socket& from, endpoint target, std::string bytes);

/// `message` has one piece.
int receive_datagram(simulated_socket& socket, msghdr& message);

}  // namespace weft::detail
