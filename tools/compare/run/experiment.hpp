// What is to be measured, and how.
#pragma once

#include <weft/compare.hpp>
#include <weft/net/address.hpp>
#include <weft/reactor/config.hpp>
#include <weft/reactor/simulation.hpp>
#include "compare/load/load.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace weft::compare {

/// The costs that the simulation charges: those of the runtime, and that of the client.
struct modelled_costs : simulated_costs {
  /// What the generator and the network add to each latency.
  duration client{35'000};
};

struct named_cost {
  std::string_view name;
  duration modelled_costs::* value;
};

inline constexpr std::array<named_cost, 10> all_costs{{
    {"fiber_switch", &modelled_costs::fiber_switch},
    {"steal", &modelled_costs::steal},
    {"message", &modelled_costs::message},
    {"system_call", &modelled_costs::system_call},
    {"io", &modelled_costs::io},
    {"doorbell", &modelled_costs::doorbell},
    {"wake_up", &modelled_costs::wake_up},
    {"sleep", &modelled_costs::sleep},
    {"poke", &modelled_costs::poke},
    {"client", &modelled_costs::client},
}};

/// Each has two stacks, and the kernel's default limit on mappings allows for about 32,000.
inline constexpr unsigned most_simulated_connections = 12'000;

/// A run with more requests than this would take gigabytes of memory.
inline constexpr double most_requests_in_a_run = 10'000'000;

struct experiment {
  std::vector<load> loads;
  /// The steal modes to compare. For a server that is running already and has no `admin`, a single
  /// entry stands for whichever mode it is in.
  std::vector<steal_mode> modes;
  config server;

  /// The command that starts the server. It is empty for a simulation, and for a server that is
  /// running already.
  std::vector<std::string> command;
  /// Whether the server is the user's own, and not weft-httpd.
  bool own_server = false;
  /// If this is unset, the address is taken from the server's "listening on" line.
  std::optional<net::address> address;
  std::optional<tools::tls_server> tls;
  bool http2 = false;
  duration start_timeout = std::chrono::seconds(10);
  /// The process id of a server that is running already.
  int pid = 0;
  std::string metrics_path;
  /// The admin endpoint of a server that is running already, through which its mode is switched.
  std::optional<net::address> admin;
  std::optional<modelled_costs> simulated;
  /// If this is set, it is simulated in place of weft-httpd.
  service own_service;

  /// Both lists are empty if the generator and the server share the CPUs.
  std::vector<unsigned> server_cpus;
  std::vector<unsigned> generator_cpus;

  unsigned connections = 0;
  /// Every load gets this many repeats. While its answer is open they are doubled, up to
  /// `doublings` times and for as long as `time_limit` allows.
  unsigned repeats = 0;
  unsigned doublings = 0;
  duration warm_up{};
  /// The length of a run after its warm-up. Each load multiplies it by its `length_factor`.
  duration length{};
  duration least_patience = std::chrono::seconds(1);
  /// Each load gets one more run at each of these multiples of its rate. The list is empty if there
  /// is a latency target.
  std::vector<double> sweep;
  std::optional<duration> slo;
  bool probes = false;
  /// No further repeat, and no second try of a disturbed run, may end later than this. By default
  /// the further repeats get half of the time that the planned runs took, and at least two minutes.
  std::optional<duration> time_limit;
  std::uint64_t seed = 1;

  [[nodiscard]] bool already_running() const noexcept { return command.empty() && !simulated; }

  [[nodiscard]] duration run_time(const load& offered) const noexcept {
    return warm_up + offered.length_factor * length;
  }

  /// Returns how long the generator waits for replies after a run's last request.
  [[nodiscard]] duration patience() const noexcept {
    return std::max<duration>(least_patience, 2 * slo.value_or(duration()));
  }

  [[nodiscard]] config config_for(steal_mode mode) const {
    config chosen = server;
    chosen.steal = mode;
    return chosen;
  }
};

}  // namespace weft::compare
