// The open-loop load generator: it sends each request at its planned time, whatever the server has
// answered so far, and measures from that time.
#pragma once

#include <weft/core/time.hpp>
#include "compare/load/client.hpp"
#include "compare/load/load.hpp"

#include <vector>

namespace weft::compare {

struct sample {
  /// For a request that was never answered, the time until the generator gave up.
  duration latency{};
  /// How late the generator sent it. It is part of the latency.
  duration lag{};
  bool answered = false;
};

/// Connects one at a time, so that the server accepts them in order, and tries each with a request
/// of the load's commonest class.
std::vector<client> open_connections(const net::address& server, const load& offered,
                                     unsigned count);

/// One sample for each planned request. Gives up on answers `patience` after the last is due.
std::vector<sample> generate(std::vector<client>& connections, const load& offered,
                             const schedule& planned, duration patience);

}  // namespace weft::compare
