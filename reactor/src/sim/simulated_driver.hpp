// The driver of a virtual core. It behaves as a ring with deferred completions does.
//
// What a core does between two pauses happens at one instant. Its cost is a debt, which the core
// pays by pausing at its next poll, switch or `burn`. Most costs are read off the core's counters,
// so the code that is simulated has no hooks for them.
#pragma once

#include <weft/reactor/simulation.hpp>
#include "core/src/support/random.hpp"
#include "reactor/src/loop/cluster.hpp"
#include "reactor/src/sim/network/simulated_network.hpp"
#include "reactor/src/sim/virtual_machine.hpp"

#include <map>
#include <vector>

namespace weft::detail {

/// What the drivers of one runtime have in common.
struct driver_setting {
  virtual_machine& machine;
  simulated_network& network;
  cluster& cores;
  simulated_costs costs;
  duration jitter{};
};

class simulated_driver final : public driver, private socket_watcher {
 public:
  simulated_driver(const driver_setting& common, unsigned core, unsigned cpu) noexcept;

  /// The driver of the calling core, if the caller is on one.
  static simulated_driver* current() noexcept;

  /// The core has made a system call of its own, which has moved data if `is_transfer`.
  void charge_call(bool is_transfer) noexcept {
    debt_ += costs_.system_call + (is_transfer ? costs_.io : duration());
  }

  time_point now() noexcept override;
  time_point checkpoint() noexcept override;
  void pass_time(time_point until) noexcept override;
  [[nodiscard]] thread_usage usage() noexcept override { return {cpu_time_}; }
  [[nodiscard]] bool is_short_of(duration /*cpu_time*/) const override { return false; }

  [[nodiscard]] bool takes_files() const noexcept override { return false; }

  /// Takes requests on simulated sockets, and the polls of `simulated_io`, whose `data` is their
  /// time.
  bool start(io_request& request) noexcept override;
  void cancel(io_request& request) noexcept override;
  void poll(fiber_queue& woken) noexcept override;
  void sleep(time_point until, fiber_queue& woken) noexcept override;
  void wake() noexcept override;
  void reap(fiber_queue& woken) noexcept override;
  [[nodiscard]] bool may_have_completions() const noexcept override { return !visible_.empty(); }
  [[nodiscard]] bool needs_poke() const noexcept override;
  poke_outcome poke(function_ref<bool()> still_stuck) noexcept override;
  void poke_later() noexcept override;
  void poked() noexcept override;

  [[nodiscard]] duration cpu_time() const noexcept { return cpu_time_; }

 private:
  void charge_for_work() noexcept;
  static void charge_sender() noexcept;
  void becomes_ready(io_request& request) noexcept override;
  void try_on_socket(io_request& request) noexcept;
  void occupy_until(time_point until) noexcept;
  void enter() noexcept;
  [[nodiscard]] time_point next_completion() const noexcept;

  virtual_machine& machine_;
  simulated_network& network_;
  cluster& cores_;
  unsigned core_;
  unsigned cpu_;
  simulated_costs costs_;
  duration jitter_;
  random_source random_;

  duration debt_{};
  duration cpu_time_{};
  duration charged_{};           // for the counters so far
  std::uint64_t progress_ = 0;   // their sum
  bool worked_ = false;          // since the last poll
  unsigned clock_readings_ = 0;  // since the last pause
  bool asleep_ = false;
  bool woken_ = false;
  time_point poke_arrives_ = never;

  std::vector<io_request*> unsubmitted_;  // also those whose sockets have become ready
  std::multimap<time_point, io_request*> in_kernel_;
  std::vector<io_request*> visible_;
};

}  // namespace weft::detail
