#include <weft/reactor/simulation.hpp>

#include <weft/core/detail/panic.hpp>
#include "core/src/fiber/scheduler.hpp"
#include "core/src/observe/standard_error.hpp"
#include "reactor/src/observe/crash_handler.hpp"
#include "reactor/src/observe/diagnostics.hpp"
#include "reactor/src/observe/fiber_dump.hpp"
#include "reactor/src/observe/runtime_metrics.hpp"
#include "reactor/src/program/signal_action.hpp"
#include "reactor/src/runtime/stack_size.hpp"
#include "reactor/src/sim/simulated_alarm.hpp"
#include "reactor/src/sim/simulated_driver.hpp"
#include "reactor/src/sim/transfer_counter.hpp"
#include "reactor/src/sim/virtual_machine.hpp"

#include <fmt/format.h>

namespace weft {

simulation::simulation(const config& settings, const simulation_options& options)
    : settings_(settings), options_(options) {
  detail::check_ranges(settings_);
  if (settings_.cores > most_simulated_cores) {
    throw std::invalid_argument(
        fmt::format("a simulation has at most {} cores", most_simulated_cores));
  }
  const simulated_costs& costs = options.costs;
  for (const duration each :
       {costs.fiber_switch, costs.steal, costs.message, costs.system_call, costs.io, costs.doorbell,
        costs.wake_up, costs.sleep, costs.poke, options.jitter}) {
    if (each < duration::zero() || each > std::chrono::seconds(1)) {
      throw std::invalid_argument("a simulation's costs and jitter must be from zero to a second");
    }
  }
  settings_.cores = std::max(settings_.cores, 1U);
  settings_.backend = backend::uring;
  if (settings_.stack_size == 0) settings_.stack_size = detail::choose_stack_size().size;
}

void simulation::run_erased(detail::function_ref<void()> body) {
  if (detail::scheduler::current() != nullptr) {
    throw std::logic_error("a simulation cannot run on a core: start it from a plain thread");
  }
  const detail::signal_stack handler_stack;
  const detail::crash_handler crashes;
  detail::transfer_counter transfers;
  detail::diagnostics observers;
  detail::cluster cores(settings_, options_.seed);
  std::optional<detail::simulated_alarm> alarm;
  const auto run_cpu = [&](unsigned cpu) {
    if (cpu == cores.size()) return alarm->run();
    cores.loop(cpu).run();
    alarm->stop();
  };
  detail::virtual_machine machine(cores.size() + 1, run_cpu);
  alarm.emplace(machine, cores.size());
  for (unsigned core = 0; core < cores.size(); ++core) {
    cores.add_loop(core, std::make_unique<detail::simulated_driver>(machine, cores, core, options_),
                   observers);
  }
  cores.open(&*alarm);
  cores.submit(detail::make_fiber<void>([&] {
                 body();
                 cores.begin_stop();
               }),
               {.name = "main"});

  const time_point start = machine.now();
  std::string failure;
  if (!machine.run(deadline_after(options_.time_limit, start))) {
    const std::chrono::duration<double> elapsed =
        machine.anything_due() ? options_.time_limit : machine.now() - start;
    failure =
        fmt::format("deadlock: {} after {:.6f} s of virtual time, with seed {}\n{}",
                    machine.anything_due() ? "the time limit is reached" : "every fiber waits",
                    elapsed.count(), options_.seed, describe_fibers(cores, machine.now()));
    cores.begin_stop();
    if (!machine.run(deadline_after(options_.time_limit, machine.now()))) {
      detail::write_last_words("weft: " + failure);
      detail::panic("cancelling did not end the deadlocked fibers, so their stacks cannot be left");
    }
  }

  last_run_ = {machine.now() - start, machine.trace(), cores.counters(), {}, metrics_text(cores)};
  transfers.summarise(last_run_);
  for (unsigned core = 0; core < cores.size(); ++core) {
    last_run_.cpu_time.push_back(
        static_cast<detail::simulated_driver&>(cores.loop(core).io()).cpu_time());
  }
  if (!failure.empty()) throw deadlock(failure);
}

}  // namespace weft
