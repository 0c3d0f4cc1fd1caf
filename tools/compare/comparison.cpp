#include "comparison.hpp"

#include "generator.hpp"
#include "machine.hpp"
#include "server_process.hpp"
#include "stalled_sleep.hpp"
#include "statistics.hpp"

#include <fmt/core.h>

#include <unistd.h>
#include <cstdio>
#include <deque>
#include <thread>

namespace weft::compare {
namespace {

using namespace std::chrono_literals;

// The rule for a disturbed run. It looks at the machine and the generator, never at the latencies.
constexpr double most_host_steal = 0.02;
constexpr duration most_real_time_lag = 3ms;
constexpr std::size_t most_retries = 2;

constexpr duration patience = 1s;
constexpr duration idle_time = 1s;
constexpr unsigned idle_connections = 128;
constexpr unsigned stalled_sleeps = 3;

std::vector<class_figures> summarise(const load& offered, const schedule& planned,
                                     const std::vector<sample>& samples, duration warm_up) {
  std::vector<class_figures> classes(offered.classes.size());
  for (std::size_t kind = 0; kind < classes.size(); ++kind) {
    std::vector<double> latencies;
    for (std::size_t index = 0; index < samples.size(); ++index) {
      if (planned.requests[index].kind != kind || planned.requests[index].at < warm_up) continue;
      latencies.push_back(in_microseconds(samples[index].latency));
      if (!samples[index].answered) ++classes[kind].unanswered;
    }
    classes[kind].requests = latencies.size();
    classes[kind].p50_us = percentile(latencies, 0.5);
    classes[kind].p99_us = percentile(latencies, 0.99);
    classes[kind].p999_us = percentile(latencies, 0.999);
  }
  return classes;
}

class comparison {
 public:
  comparison(const experiment& settings, const std::filesystem::path& server_program)
      : settings_(settings) {
    for (const steal_mode mode : settings.modes) {
      servers_.emplace_back(server_program, config_for(mode));
    }
    results_.settings = settings;
    results_.machine = describe_machine();
    results_.driver = servers_.front().driver();
    for (const load& offered : built_in_loads()) {
      load_figures& figures = results_.loads.emplace_back(load_figures{offered, {}});
      for (const steal_mode mode : settings.modes) {
        figures.arms.push_back({mode, {}, {}});
        time_needed_ += settings.repeats * run_time(offered);
      }
    }
  }

  results run() {
    measure_probes();
    std::uint64_t seed = settings_.seed;
    for (unsigned repeat = 0; repeat < settings_.repeats; ++repeat) {
      for (load_figures& figures : results_.loads) {
        const schedule planned =
            plan(figures.offered, run_time(figures.offered), settings_.server.cores, seed++);
        // A different mode goes first in each repeat.
        for (std::size_t step = 0; step < servers_.size(); ++step) {
          const std::size_t arm = (repeat + step) % servers_.size();
          measure_arm(figures.offered, planned, servers_[arm], figures.arms[arm]);
        }
      }
    }
    if (on_terminal_) fmt::print(stderr, "\r\x1b[K");
    return std::move(results_);
  }

 private:
  [[nodiscard]] config config_for(steal_mode mode) const {
    config settings = settings_.server;
    settings.steal = mode;
    return settings;
  }

  [[nodiscard]] duration run_time(const load& offered) const {
    return settings_.warm_up + offered.length_factor * settings_.length;
  }

  void show(const std::string& step) const {
    const auto left = std::chrono::ceil<std::chrono::seconds>(time_needed_).count();
    fmt::print(stderr, "{}[{:3} s left] {}{}", on_terminal_ ? "\r\x1b[K" : "", left, step,
               on_terminal_ ? "" : "\n");
  }

  void measure_probes() {
    show("idle servers");
    std::vector<std::vector<http_client>> connections;
    connections.reserve(servers_.size());
    for (const server_process& server : servers_) {
      connections.push_back(open_connections(server.address(), idle_connections));
    }
    std::this_thread::sleep_for(20ms);  // for the work of connecting to end
    std::vector<duration> before;
    before.reserve(servers_.size());
    for (const server_process& server : servers_) before.push_back(server.cpu_time());
    std::this_thread::sleep_for(idle_time);
    for (std::size_t arm = 0; arm < servers_.size(); ++arm) {
      const duration used = servers_[arm].cpu_time() - before[arm];
      results_.probes.push_back(
          {settings_.modes[arm], in_microseconds(used) / in_microseconds(idle_time), {}});
    }

    show("a sleep behind a stall");
    for (unsigned repeat = 0; repeat < stalled_sleeps; ++repeat) {
      for (probe_figures& probe : results_.probes) {
        config settings = config_for(probe.mode);
        settings.backend = results_.driver == "epoll" ? backend::epoll : backend::uring;
        probe.stalled_sleep_us.push_back(in_microseconds(measure_stalled_sleep(settings)));
      }
    }
  }

  void measure_arm(const load& offered, const schedule& planned, const server_process& server,
                   arm_figures& arm) {
    for (std::size_t retries = 0;; ++retries) {
      show(fmt::format("{}, stealing {}{}", offered.name, to_string(arm.mode),
                       retries > 0 ? " (again: the machine paused)" : ""));
      run_figures run = measure_run(offered, planned, server);
      const bool again = run.disturbed && retries < most_retries &&
                         now() + time_needed_ < started_ + settings_.time_for_retries;
      (again ? arm.discarded : arm.runs).push_back(std::move(run));
      if (!again) break;
    }
    time_needed_ -= run_time(offered);
  }

  run_figures measure_run(const load& offered, const schedule& planned,
                          const server_process& server) {
    // New connections each time, since stealing has moved the last run's.
    auto connections = open_connections(server.address(), planned.connections);
    const counter_values counted = server.counters();
    const duration cpu_before = server.cpu_time();
    const cpu_ticks ticks_before = cpu_ticks::read();
    const std::vector<sample> samples = [&] {
      const real_time_priority priority;
      results_.real_time_generator = priority.granted();
      return generate(connections, planned, patience);
    }();

    run_figures run;
    run.host_steal_share = cpu_ticks::read().stolen_share_since(ticks_before);
    run.cpu_us_per_request =
        in_microseconds(server.cpu_time() - cpu_before) / static_cast<double>(samples.size());
    run.classes = summarise(offered, planned, samples, settings_.warm_up);

    const counter_values totals = server.counters();
    const auto added = [&](counter id) { return totals[id] - counted[id]; };
    run.steals = added(counter::steals);
    run.rescues = added(counter::rescued_ready) + added(counter::rescued_timers) +
                  added(counter::rescued_completions);
    run.pokes = added(counter::pokes);

    std::vector<double> lags;
    lags.reserve(samples.size());
    for (const sample& each : samples) lags.push_back(in_microseconds(each.lag));
    run.generator_lag_p99_us = percentile(lags, 0.99);
    run.generator_lag_max_us = percentile(lags, 1);
    // Without priority the generator also waits for the server's CPUs, so its lag proves nothing.
    run.disturbed = run.host_steal_share > most_host_steal ||
                    (results_.real_time_generator &&
                     run.generator_lag_max_us > in_microseconds(most_real_time_lag));
    return run;
  }

  const experiment& settings_;
  time_point started_ = now();
  bool on_terminal_ = ::isatty(STDERR_FILENO) == 1;
  std::deque<server_process> servers_;
  results results_;
  duration time_needed_{};  // by the runs that are still to come
};

}  // namespace

results run_comparison(const experiment& settings, const std::filesystem::path& server_program) {
  return comparison(settings, server_program).run();
}

}  // namespace weft::compare
