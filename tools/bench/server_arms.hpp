// Arms that start a server, load it, and divide its CPU time by the requests that it answered.
#pragma once

#include <weft/core/time.hpp>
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

/// It answers `GET /`, or does what `blocks` returns for the inside of its http block.
server nginx_server();
server nginx_server(std::function<std::string(workbench&, std::uint16_t port)> blocks);

server redis_server(const std::vector<std::string>& options = {});

/// The same server with `--dir`, and a new, empty folder for each run.
server with_folder(server target);

/// Gives "cpu_us" per request, "requests_per_s", and "busy_cores": CPU time over elapsed time.
measurement under_load(server target, std::function<traffic()> make_traffic);

/// Loads that port of 127.0.0.1 for about `length`, and returns how many requests were answered.
using load_program = std::function<std::uint64_t(workbench&, std::uint16_t port, duration length)>;

/// The same figures, with `run` as the load. A shorter run warms the server up first.
measurement under_program(server target, load_program run);

/// The same figures, with wrk's `GET /` as the load. It runs for whole seconds.
measurement under_wrk(server target);

/// The same figures, with redis-benchmark's SETs and GETs as the load.
measurement under_redis_benchmark(server target);

/// Gives "bytes": how much the server's resident memory grows for each connection that has made one
/// request and is then idle.
measurement holding_connections(server target, std::function<traffic()> make_traffic);

/// Runs what `make` returns for the port of `upstream`, which shares the client's CPU.
measurement in_front_of(server upstream, std::function<measurement(std::uint16_t port)> make);

/// Gives "bytes": the server's resident memory once it has a million small keys, for each key.
measurement holding_keys(server target);

}  // namespace weft::bench
