#include "run.hpp"

#include "common/interruption.hpp"
#include "common/machine.hpp"
#include "common/statistics.hpp"
#include "figures.hpp"
#include "generator.hpp"
#include "server.hpp"

#include <fmt/format.h>

namespace weft::compare {
namespace {

using namespace std::chrono_literals;

// The rule for a disturbed run. It looks at the machine and the generator, never at the latencies.
constexpr double most_host_steal = 0.02;
constexpr duration most_real_time_lag = 3ms;

/// While one lives, the calling thread keeps to `cpus`, if there are any.
class on_generator_cpus {
 public:
  explicit on_generator_cpus(const std::vector<unsigned>& cpus) {
    if (!cpus.empty()) tools::run_only_on(cpus);
  }
  on_generator_cpus(const on_generator_cpus&) = delete;
  on_generator_cpus& operator=(const on_generator_cpus&) = delete;
  ~on_generator_cpus() { tools::run_only_on(before_); }

 private:
  std::vector<unsigned> before_ = tools::usable_cpus();
};

void drive(const experiment& settings, const load& offered, const schedule& planned,
           const server& target, run_outcome& outcome) {
  auto connections = open_connections(target.address(), offered, planned.connections);
  const std::optional<duration> cpu_before = target.cpu_time();
  const auto ticks_before = tools::cpu_ticks::read();
  const std::vector<sample> samples = [&] {
    const on_generator_cpus confined(settings.generator_cpus);
    const tools::real_time_priority priority;
    outcome.real_time_generator = priority.granted();
    return generate(connections, offered, planned, settings.patience());
  }();
  const double stolen = tools::cpu_ticks::read().stolen_share_since(ticks_before);
  const std::optional<duration> cpu_after = target.cpu_time();

  run_figures& run = outcome.figures = summarise(offered, planned, samples, settings.warm_up);
  const auto answered = std::ranges::count_if(samples, &sample::answered);
  if (answered == 0 && !samples.empty()) {
    throw std::runtime_error("the server answered none of a run's requests in time");
  }
  if (cpu_before && cpu_after && answered > 0) {
    run.cpu_us_per_request =
        tools::in_microseconds(*cpu_after - *cpu_before) / static_cast<double>(answered);
  }
  run.host_steal_share = stolen;
  // Without priority the generator also waits for the server's CPUs, so its lag proves nothing.
  run.disturbed = stolen > most_host_steal ||
                  (outcome.real_time_generator &&
                   run.generator_lag_max_us > tools::in_microseconds(most_real_time_lag));
}

}  // namespace

run_outcome run_for_real(const experiment& settings, const load& offered, const schedule& planned,
                         steal_mode mode) {
  server target(settings, mode);
  run_outcome outcome;
  const std::string before = target.metrics();
  const time_point start = now();
  try {
    drive(settings, offered, planned, target, outcome);
  } catch (const std::exception&) {
    target.check_alive(300ms);  // its death says more than a lost connection does
    throw;
  }

  const duration span = now() - start;
  const std::string after = target.finish();
  outcome.figures.server = counted_between(before, after, span);
  outcome.driver = runtime_setting(after, "backend");
  outcome.mode = runtime_setting(after, "steal");
  if (!settings.already_running() && !outcome.mode.empty() && outcome.mode != to_string(mode)) {
    throw std::runtime_error(
        fmt::format("the server ran with stealing {} though WEFT_STEAL was {}: take --steal out of "
                    "its command, since a flag wins",
                    outcome.mode, to_string(mode)));
  }
  return outcome;
}

}  // namespace weft::compare
