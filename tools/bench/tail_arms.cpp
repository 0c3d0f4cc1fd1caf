#include "tail_arms.hpp"

#include "compare/load/scenarios.hpp"
#include "compare/run/run.hpp"

#include <algorithm>

namespace weft::bench {

measurement under_open_load(compare::load offered, server target) {
  return [offered = std::move(offered), target = std::move(target)](workbench& bench) -> figures {
    compare::experiment settings;
    settings.command = target.command(bench, 0);
    settings.server.cores = target.cores;
    settings.server_cpus = bench.cpus(target.cores);
    settings.generator_cpus = bench.cpus_after(target.cores);
    settings.length = bench.settings.long_sample / 2;
    settings.warm_up = settings.length / 10;

    const auto planned = plan(offered, {offered.requests_per_second, settings.run_time(offered),
                                        target.cores, std::max(offered.connections, 128U), 1});
    // As in weft-compare, a run in which the machine paused is made again, whatever it measured.
    compare::run_figures run;
    for (int tries = 0; tries < 3 && (tries == 0 || run.disturbed); ++tries) {
      run = run_for_real(settings, offered, planned, target.steal).figures;
    }
    const auto p98 =
        std::ranges::find(compare::curve_fractions, 0.98) - compare::curve_fractions.begin();
    const double cpu_us = run.cpu_us_per_request.value_or(0);
    figures found{{"median_us", run.judged.p50_us},
                  {"p98_us", run.curve_us.at(static_cast<std::size_t>(p98))},
                  {"p99_us", run.judged.p99_us},
                  {"cpu_us", cpu_us},
                  {"busy_cores", cpu_us * offered.requests_per_second / 1e6}};
    if (offered.connections != 0)
      found = {{"goodput", run.goodput}, {"good_p99_us", run.good_p99_us}};
    if (run.server && run.server->background_share)
      found["spare_share"] = *run.server->background_share;
    return found;
  };
}

measurement under_scenario(const char* scenario, server target) {
  // Some scenarios take a while to make, so that waits until the arm runs.
  return [scenario, target = std::move(target)](workbench& bench) {
    return under_open_load(compare::find_scenario(scenario).make({}, target.cores), target)(bench);
  };
}

compare::load light_counting() {
  compare::load made = compare::find_scenario("stuck shard").make({}, 2);
  made.classes.resize(1);  // This leaves out the long requests.
  made.requests_per_second = 1000;
  made.length_factor = 1;
  return made;
}

compare::load light_spinning() {
  compare::load made = compare::find_scenario("balanced").make({}, 2);
  made.classes[0].mean_work_us = 30;
  made.requests_per_second = 3000;
  return made;
}

measurement extra_cpu(measurement first, measurement second) {
  return [first = std::move(first), second = std::move(second)](workbench& bench) -> figures {
    const double baseline = first(bench).at("busy_cores");
    return {{"more_cores", second(bench).at("busy_cores") - baseline}};
  };
}

}  // namespace weft::bench
