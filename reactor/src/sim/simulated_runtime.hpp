// One run of a program on a simulated host: its cores, and the signals that it listens for.
#pragma once

#include <weft/core/event.hpp>
#include <weft/reactor/simulation.hpp>
#include "reactor/src/loop/cluster.hpp"
#include "reactor/src/observe/diagnostics.hpp"
#include "reactor/src/sim/network/simulated_network.hpp"
#include "reactor/src/sim/simulated_alarm.hpp"

#include <exception>
#include <functional>
#include <map>
#include <memory>

namespace weft::detail {

class simulated_world;

class simulated_runtime : public std::enable_shared_from_this<simulated_runtime> {
 public:
  /// Starts `program` as the main fiber, pinned to core 0. The runtime stops when that returns.
  simulated_runtime(simulated_world& world, network_host& host, const config& settings,
                    const simulated_costs& costs, std::function<void()> program);
  ~simulated_runtime();

  /// Cancels the main fiber, as SIGTERM does under `weft::run`.
  void request_stop() noexcept;

  /// Cancels all fibers that are not shielded.
  void stop() noexcept;

  /// Does that too, after taking its sockets and files away.
  void kill() noexcept;

  [[nodiscard]] simulation::summary summary() const;
  [[nodiscard]] std::string describe();

  socket_user user;
  /// What each signal that has a listener does.
  std::map<int, std::function<void()>> signal_takers;
  /// What the program has thrown, unless that was its cancellation or it had been killed.
  std::exception_ptr failure;

  /// The HTTP server keeps this program's metrics here.
  std::shared_ptr<void> http_metrics;

  bool listens = false;
  event listens_or_has_ended;
  event has_ended;  ///< The object may be destroyed once this is set.

 private:
  void run_core(unsigned core) noexcept;
  void cpu_ends() noexcept;

  simulated_world& world_;
  std::function<void()> program_;
  time_point began_;
  time_point ended_ = never;
  diagnostics observers_;
  cluster cores_;
  std::optional<simulated_alarm> alarm_;
  unsigned cpus_ = 0;  // that have not ended
  bool was_cancelled_ = false;
};

}  // namespace weft::detail
