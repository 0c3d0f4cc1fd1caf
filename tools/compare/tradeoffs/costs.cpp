// Measures the costs that the simulation charges. Each comes from an even load, so that the model
// is not fitted to the uneven scenarios that it has to predict.
#include "compare/tradeoffs/trials.hpp"

#include <weft/core/scope.hpp>
#include <weft/core/spawn.hpp>
#include <weft/reactor/runtime.hpp>
#include <weft/reactor/sharded.hpp>
#include "common/machine.hpp"
#include "common/statistics.hpp"

#include <fmt/format.h>

#include <unistd.h>
#include <atomic>
#include <csignal>

namespace weft::compare {
namespace {

using namespace std::chrono_literals;

double nanoseconds_since(time_point start) {
  return static_cast<double>((now() - start).count());
}

/// Returns the mean time of one `step` while 100 fibers take turns at it.
double time_crowd(const auto& step) {
  constexpr unsigned fibers = 100;
  constexpr unsigned steps = 2000;
  return time_each(fibers * steps, [&] {
    with_scope([&](scope& crowd) {
      for (unsigned index = 0; index < fibers; ++index) {
        crowd.spawn([&] {
          for (unsigned count = 0; count < steps; ++count) step();
        });
      }
    });
  });
}

/// Returns the median of `measure`. A pause before each sample lets the other core fall asleep.
double median_after_pauses(const auto& measure) {
  std::vector<double> samples(300);
  for (double& each : samples) {
    burn(300us);
    each = measure();
  }
  return tools::percentile(samples, 0.5);
}

double cost_of_steal() {
  constexpr unsigned moves = 20'000;
  return time_each(moves, [] {
    for (unsigned move = 1; move <= moves; ++move) move_to_core(move % 2);
  });
}

double cost_of_message() {
  sharded<int> shards;
  return time_crowd([&] { shards.call(1, [](int& count) { ++count; }); });
}

double cost_of_system_call() {
  constexpr unsigned calls = 100'000;
  return time_each(calls, [] {
    for (unsigned call = 0; call < calls; ++call) static_cast<void>(::getppid());
  });
}

double cost_of_waking(bool to_the_sender) {
  return median_after_pauses([&] {
    const time_point start = now();
    auto far = spawn(on_core(1), [start] { return nanoseconds_since(start); });
    const double sending = nanoseconds_since(start);
    while (!far.done()) {
    }
    return to_the_sender ? sending : far.join();
  });
}

double cost_of_poke() {
  static std::atomic<bool> handled;
  std::atomic<pid_t> thread{0};
  const auto stuck = spawn(on_core(1), [&] {
    for (thread = ::gettid(); thread != 0;) static_cast<void>(now());
  });
  while (thread == 0) {
  }
  const auto before = std::signal(SIGURG, [](int /*signal*/) { handled = true; });
  const double cost = median_after_pauses([&] {
    handled = false;
    const time_point start = now();
    ::tgkill(::getpid(), thread, SIGURG);
    while (!handled) {
    }
    return nanoseconds_since(start);
  });
  thread = 0;
  static_cast<void>(std::signal(SIGURG, before));
  return cost;
}

constexpr double light_load = 4000;

/// Measures the cost of one request's receive and send. It loads a single core just fully, so that
/// the core hardly sleeps. The requests are far enough apart to find the kernel's code and data out
/// of the cache.
double cost_of_io(experiment settings) {
  constexpr double work_us = 150;
  const std::vector<unsigned> cpus = tools::usable_cpus();
  settings.server.cores = 1;
  settings.server_cpus = {cpus.front()};
  settings.generator_cpus = {cpus.back()};
  const run_figures run = run_even_load(settings, 0.96e6 / work_us, work_us);
  return (run.cpu_us_per_request.value_or(0) - work_us) * 1000 / 2;
}

double cost_of_sleep(const experiment& settings) {
  return run_even_load(settings, light_load).cpu_us_per_request.value_or(0) * 1000 -
         2 * cost_of_io(settings);
}

double cost_of_client(const experiment& settings) {
  experiment modelled = settings;
  modelled.simulated.emplace().client = {};
  return 1000 * (run_even_load(settings, light_load).judged.p50_us -
                 run_even_load(modelled, light_load).judged.p50_us);
}

}  // namespace

std::vector<trial> cost_trials(const experiment& settings) {
  if (available_cores() < 2) throw std::runtime_error("measuring the costs takes two CPUs");
  const auto on_two_cores = [](auto body) {
    return [body] { return runtime({.cores = 2, .stall_after = {}}).run(body); };
  };
  const std::vector<std::pair<const char*, std::function<double()>>> methods{
      {"a yield among 100 fibers", on_two_cores([] { return time_crowd(yield); })},
      {"moving a fiber to a core that is awake", on_two_cores(cost_of_steal)},
      {"a call to another core, with 100 in flight", on_two_cores(cost_of_message)},
      {"an empty system call", on_two_cores(cost_of_system_call)},
      {"half of a request's CPU time beyond its work, on a full core",
       [&settings] { return cost_of_io(settings); }},
      {"spawning on a core that sleeps", on_two_cores([] { return cost_of_waking(true); })},
      {"from that spawn to the fiber's start", on_two_cores([] { return cost_of_waking(false); })},
      {"what a request's CPU time is more at light load",
       [&settings] { return cost_of_sleep(settings); }},
      {"from a signal to its handler on a busy core", on_two_cores(cost_of_poke)},
      {"the median latency at light load, real less simulated",
       [&settings] { return cost_of_client(settings); }},
  };
  std::vector<trial> trials;
  for (std::size_t index = 0; index < all_costs.size(); ++index) {
    const auto& [name, value] = all_costs[index];
    const auto built_in = [member = value] {
      return static_cast<double>((modelled_costs().*member).count());
    };
    trials.push_back({"costs for --simulate, which --cost NAME=TIME sets",
                      fmt::format("{}: {}", name, methods.at(index).first),
                      "ns",
                      {{"measured", methods.at(index).second}, {"built in", built_in}}});
  }
  return trials;
}

}  // namespace weft::compare
