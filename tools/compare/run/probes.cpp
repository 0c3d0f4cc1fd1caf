#include "compare/run/probes.hpp"

#include <weft/core/spawn.hpp>
#include <weft/core/this_fiber.hpp>
#include <weft/reactor/runtime.hpp>
#include "common/statistics.hpp"
#include "compare/load/generator.hpp"
#include "compare/run/server.hpp"

#include <deque>
#include <thread>

namespace weft::compare {

using namespace std::chrono_literals;

duration measure_stalled_sleep(config settings) {
  // This probe stalls a core on purpose, so the stall is not to be reported.
  settings.stall_after = {};
  const auto sleeper = [&] {
    // The staller is pinned to this core, so it starts as soon as this fiber sleeps.
    auto staller = spawn(on_core(this_core()), [] { burn(300ms); });
    const time_point start = now();
    sleep_for(20ms).value();
    return now() - start;
  };
  return runtime(settings).run([&] { return spawn(mobile, sleeper).join(); });
}

void measure_probes(results& into, const progress& shown) {
  constexpr duration idle_time = 500ms;
  const experiment& settings = into.settings;
  std::vector<probe_figures> probes;
  {
    shown.show("idle servers");
    std::deque<server> servers;
    std::deque<std::vector<client>> connections;
    for (const steal_mode mode : settings.modes) {
      connections.push_back(open_connections(servers.emplace_back(settings, mode).address(),
                                             settings.loads.front(), settings.connections));
    }
    // Give the idle servers time to stop watching for stuck cores.
    std::this_thread::sleep_for(150ms);
    const auto cpu_us = [&](std::size_t arm) {
      return tools::in_microseconds(servers[arm].cpu_time().value_or(duration()));
    };
    for (const steal_mode mode : settings.modes)
      probes.push_back({mode, -cpu_us(probes.size()), {}});
    std::this_thread::sleep_for(idle_time);
    for (std::size_t arm = 0; arm < probes.size(); ++arm) {
      double& share = probes[arm].idle_share_of_core;
      share = (share + cpu_us(arm)) / tools::in_microseconds(idle_time);
    }
  }

  shown.show("a sleep behind a stall");
  for (probe_figures& probe : probes) {
    config chosen = settings.config_for(probe.mode);
    chosen.backend = into.driver == "epoll" ? backend::epoll : backend::uring;
    probe.stalled_sleep_us.push_back(tools::in_microseconds(measure_stalled_sleep(chosen)));
  }
  into.probes = std::move(probes);
}

}  // namespace weft::compare
