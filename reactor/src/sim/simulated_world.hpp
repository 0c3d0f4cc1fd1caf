// All that one run of a simulation has: its CPUs, its network, and its hosts with their names.
#pragma once

#include <weft/core/event.hpp>
#include "reactor/src/sim/network/simulated_network.hpp"
#include "reactor/src/sim/simulated_runtime.hpp"
#include "reactor/src/sim/virtual_machine.hpp"

#include <deque>
#include <exception>
#include <memory>
#include <vector>

namespace weft::detail {

/// It lasts as long as the simulation, so a host that is made again under its name has its old
/// address.
class host_record {
 public:
  explicit host_record(network_host& place) noexcept : in_network(place) { answers_lookups.set(); }

  simulated_runtime& start(simulated_world& world, std::function<void()> program) {
    return *runtimes.emplace_back(std::make_shared<simulated_runtime>(world, in_network, settings,
                                                                      costs, std::move(program)));
  }

  network_host& in_network;
  bool is_in_use = true;
  config settings;
  simulated_costs costs;
  event answers_lookups;
  /// The last is the present one. Those before it were killed, and their fibers may still be
  /// ending.
  std::vector<std::shared_ptr<simulated_runtime>> runtimes;
};

/// Throws `std::invalid_argument` for a setting that is out of range, and fills in the defaults.
config checked_for_simulation(config settings, const simulated_costs& costs);

class simulated_world {
 public:
  simulated_world(const config& usual_settings, const simulation_options& chosen);
  simulated_world(const simulated_world&) = delete;
  simulated_world& operator=(const simulated_world&) = delete;
  ~simulated_world();

  /// The one that runs on this thread, or null.
  static simulated_world* current() noexcept;

  /// The same, but in a fiber that is not simulated it stops the program with a message that names
  /// `operation`.
  static simulated_world& required(const char* operation) noexcept;

  // These two throw `std::invalid_argument`.
  host_record& add_host(std::string_view name);
  host_record& host_called(std::string_view name);

  /// Waits for the address of that name, which is empty if there is no such host.
  result<std::string> look_up(std::string_view name);

  // These are for runtimes.
  unsigned add_cpu(simulated_runtime& owner, std::function<void()> program);
  void runtime_ends(const simulated_runtime& ended) noexcept;
  [[nodiscard]] std::uint64_t next_seed() noexcept;

  /// The one whose CPU is running.
  [[nodiscard]] simulated_runtime& running_runtime() const noexcept {
    return *owners_[machine.running()];
  }

  /// Cancels the fibers of all hosts.
  void stop_all() noexcept;

  /// The fibers of all hosts, and the sockets that they wait for.
  [[nodiscard]] std::string describe();

  const config settings;
  const simulation_options options;
  virtual_machine machine;
  wires between;
  simulated_network network;
  /// The first exception of a host's program that nobody took.
  std::exception_ptr untaken_failure;

 private:
  host_record* find(std::string_view name);

  std::deque<host_record> hosts_;
  std::vector<simulated_runtime*> owners_;  // by CPU
  std::vector<simulated_runtime*> running_;
  std::uint64_t runtimes_started_ = 0;
};

}  // namespace weft::detail
