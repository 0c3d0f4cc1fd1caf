// The open-loop load generator: it sends each request at its planned time, whatever the server has
// answered so far, and measures from that time.
#pragma once

#include <weft/core/time.hpp>
#include "compare/load/client.hpp"
#include "compare/load/load.hpp"

#include <vector>

namespace weft::compare {

struct sample {
  /// The time from when the request was due until its reply came, or until the generator gave up on
  /// it.
  duration latency{};
  /// How late the generator sent the request. This time is part of the latency.
  duration lag{};
  bool answered = false;
  /// Whether the answer was an error that the load expects.
  bool is_error = false;
};

/// Opens the connections one at a time, so that the server accepts them in order. Tries each with a
/// request of the load's commonest class.
std::vector<client> open_connections(const net::address& server, const load& offered,
                                     unsigned count);

/// Sends the planned requests, and returns one sample for each. Stops waiting for replies
/// `patience` after the last request is due. If the server ends a connection, its unanswered
/// requests are sent again on a new one.
std::vector<sample> generate(std::vector<client>& connections, const load& offered,
                             const schedule& planned, duration patience);

}  // namespace weft::compare
