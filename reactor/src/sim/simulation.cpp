#include <weft/reactor/simulation.hpp>

#include <weft/core/detail/panic.hpp>
#include "core/src/fiber/scheduler.hpp"
#include "core/src/observe/standard_error.hpp"
#include "reactor/src/observe/crash_handler.hpp"
#include "reactor/src/program/signal_action.hpp"
#include "reactor/src/sim/simulated_world.hpp"
#include "reactor/src/sim/transfer_counter.hpp"

#include <fmt/format.h>

namespace weft {
namespace {

void check_options(const simulation_options& options) {
  const auto require = [](bool holds, const char* rule) {
    if (!holds) throw std::invalid_argument(rule);
  };
  const network_options& network = options.network;
  require(options.jitter >= duration() && options.jitter <= std::chrono::seconds(1),
          "a simulation's jitter must be from zero to a second");
  require(duration() <= network.least_delay && network.least_delay <= network.most_delay &&
              network.most_delay <= std::chrono::hours(1),
          "a simulated network needs 0 <= least_delay <= most_delay <= an hour");
  for (const double each : {network.cut_chance, network.loss_chance, network.reset_chance}) {
    require(each >= 0 && each <= 1, "a simulated network's chances must be from 0 to 1");
  }
  require(network.buffer_bytes >= 1 && network.buffer_bytes <= std::size_t{1} << 30 &&
              network.backlog >= 1,
          "a simulated network's buffers must hold from a byte to 1 GiB, and its backlogs at least "
          "one client");
}

}  // namespace

simulation::simulation(const config& settings, const simulation_options& options)
    : settings_(detail::checked_for_simulation(settings, options.costs)), options_(options) {
  check_options(options);
}

void simulation::run_erased(detail::function_ref<void()> body) {
  if (detail::scheduler::current() != nullptr || detail::simulated_world::current() != nullptr) {
    throw std::logic_error("a simulation cannot run on a core: start it from a plain thread");
  }
  const detail::signal_stack handler_stack;
  const detail::crash_handler crashes;
  detail::transfer_counter transfers;
  detail::simulated_world world(settings_, options_);
  detail::host_record& main_host = world.add_host("main");
  main_host.settings = settings_;
  main_host.costs = options_.costs;
  const detail::simulated_runtime& program = main_host.start(world, [body] { body(); });

  detail::virtual_machine& machine = world.machine;
  const time_point start = machine.now();
  std::string failure;
  if (!machine.run(deadline_after(options_.time_limit, start))) {
    const std::chrono::duration<double> elapsed =
        machine.anything_due() ? options_.time_limit : machine.now() - start;
    failure =
        fmt::format("deadlock: {} after {:.6f} s of virtual time, with seed {}\n{}",
                    machine.anything_due() ? "the time limit is reached" : "every fiber waits",
                    elapsed.count(), options_.seed, world.describe());
    world.stop_all();
    // However short the limit is, servers need their time to drain.
    constexpr duration time_to_end = std::chrono::minutes(1);
    if (!machine.run(deadline_after(std::max(options_.time_limit, time_to_end), machine.now()))) {
      detail::write_last_words("weft: " + failure);
      detail::panic("cancelling did not end the deadlocked fibers, so their stacks cannot be left");
    }
  }

  last_run_ = program.summary();
  transfers.summarise(last_run_);
  // A server that has failed is the likeliest cause of whatever else went wrong.
  if (world.untaken_failure) std::rethrow_exception(world.untaken_failure);
  if (!failure.empty()) throw deadlock(failure);
}

}  // namespace weft
