// Arms that start a server, load it, and divide its CPU time by the requests that it answered.
#pragma once

#include "row.hpp"
#include "traffic.hpp"
#include "workbench.hpp"

#include <cstdint>
#include <functional>

namespace weft::bench {

struct server {
  std::string name;
  unsigned cores = 1;
  /// The command that makes it listen on that port of 127.0.0.1.
  std::function<std::vector<std::string>(workbench&, std::uint16_t port)> command;
  steal_mode steal = steal_mode::off;
};

server weft_server(const program& which, unsigned cores = 1, steal_mode steal = steal_mode::off,
                   const std::vector<std::string>& options = {});

/// `PEER --port N OPTION...`.
server peer_server(const program& which, const std::vector<std::string>& options = {},
                   unsigned cores = 1);

server nginx_server();
server redis_server();

/// Gives "cpu_us" per request, "requests_per_s", and "busy_cores": CPU time over elapsed time.
measurement under_load(server target, std::function<traffic()> make_traffic);

}  // namespace weft::bench
