#include "tail_arms.hpp"

#include "compare/load/scenarios.hpp"
#include "compare/run/run.hpp"

namespace weft::bench {

measurement under_scenario(const char* scenario, server target) {
  return [scenario, target = std::move(target)](workbench& bench) -> figures {
    compare::experiment settings;
    settings.command = target.command(bench, 0);
    settings.server.cores = target.cores;
    settings.server_cpus = bench.cpus(target.cores);
    settings.generator_cpus = bench.cpus_after(target.cores);
    settings.length = bench.settings.long_sample / 2;
    settings.warm_up = settings.length / 10;

    const compare::load offered = compare::find_scenario(scenario).make({}, target.cores);
    const auto planned = plan(
        offered, {offered.requests_per_second, settings.run_time(offered), target.cores, 128, 1});
    // As in weft-compare, a run in which the machine paused is made again, whatever it measured.
    compare::run_figures run;
    for (int tries = 0; tries < 3 && (tries == 0 || run.disturbed); ++tries) {
      run = run_for_real(settings, offered, planned, target.steal).figures;
    }
    return {{"p99_us", run.judged.p99_us},
            {"busy_cores", run.cpu_us_per_request.value_or(0) * offered.requests_per_second / 1e6}};
  };
}

measurement extra_cpu(measurement first, measurement second) {
  return [first = std::move(first), second = std::move(second)](workbench& bench) -> figures {
    const double baseline = first(bench).at("busy_cores");
    return {{"more_cores", second(bench).at("busy_cores") - baseline}};
  };
}

}  // namespace weft::bench
