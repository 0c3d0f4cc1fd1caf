#include "compare/run/run.hpp"

#include "common/cpu_time.hpp"
#include "common/interruption.hpp"
#include "common/machine.hpp"
#include "common/statistics.hpp"
#include "compare/load/generator.hpp"
#include "compare/run/figures.hpp"
#include "compare/run/server.hpp"
#include "compare/run/server_metrics.hpp"

#include <fmt/format.h>

#include <numeric>

namespace weft::compare {
namespace {

using namespace std::chrono_literals;

// These limits decide whether a run was disturbed. They concern the machine and the generator,
// never the latencies.
constexpr double most_host_steal = 0.02;
constexpr duration most_real_time_lag = 3ms;
constexpr double most_run_queue_share = 0.25;

/// Confines the calling thread to `cpus` for the lifetime of this object. An empty list changes
/// nothing.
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

/// What the server and the generator did while the requests of a run were under way.
struct readings {
  server::usage before;
  server::usage after;
  duration span{};
  duration generator_cpu_time{};
  std::size_t answered = 0;
};

readings drive(const experiment& settings, const load& offered, const schedule& planned,
               const server& target, std::vector<client>& connections, run_outcome& outcome) {
  readings taken{.before = target.read_usage(), .after = {}};
  const time_point start = now();
  const duration own_cpu_time = tools::cpu_time_of_this_thread();
  const auto ticks_before = tools::cpu_ticks::read();
  const std::vector<sample> samples = [&] {
    const on_generator_cpus confined(settings.generator_cpus);
    const tools::real_time_priority priority;
    outcome.real_time_generator = priority.granted();
    return generate(connections, offered, planned, settings.patience());
  }();
  taken.span = now() - start;
  taken.generator_cpu_time = tools::cpu_time_of_this_thread() - own_cpu_time;
  const double stolen = tools::cpu_ticks::read().stolen_share_since(ticks_before);
  taken.after = target.read_usage();

  run_figures& run = outcome.figures = summarise(offered, planned, samples, settings.warm_up);
  taken.answered = static_cast<std::size_t>(std::ranges::count_if(samples, &sample::answered));
  if (taken.answered == 0 && !samples.empty()) {
    throw std::runtime_error("the server answered none of a run's requests in time");
  }
  run.host_steal_share = stolen;
  // Without priority the generator also waits for the server's CPUs, so its lag proves nothing.
  run.disturbed = stolen > most_host_steal ||
                  (outcome.real_time_generator &&
                   run.generator_lag_max_us > tools::in_microseconds(most_real_time_lag));
  return taken;
}

/// A service under its own traffic answers more than the generator asks. Only its HTTP server says
/// how much more.
double requests_served(const experiment& settings, const load& offered, const readings& taken) {
  if (!settings.admin) return static_cast<double>(taken.answered);
  if (offered.protocol != protocol::http) return 0;
  return counter_total(taken.after.metrics, "http_requests").value_or(0) -
         counter_total(taken.before.metrics, "http_requests").value_or(0);
}

void note_use_of_cpus(const experiment& settings, const load& offered, const readings& taken,
                      run_figures& run) {
  const auto& [before, after, span, generator_cpu_time, answered] = taken;
  if (!before.cpu_time || !after.cpu_time) return;
  const double cpu_us = tools::in_microseconds(*after.cpu_time - *before.cpu_time);
  run.cpu_cores = cpu_us / tools::in_microseconds(span);
  const double requests = requests_served(settings, offered, taken);
  if (settings.admin) run.requests = static_cast<std::size_t>(requests);
  if (requests > 0) run.cpu_us_per_request = cpu_us / requests;
  if (!before.run_queue_wait || !after.run_queue_wait) return;
  // On shared CPUs of a quiet machine, the server waits for about half of the generator's time.
  const duration excused = settings.generator_cpus.empty() ? generator_cpu_time / 2 : duration();
  const double wait_us = std::max(
      tools::in_microseconds(*after.run_queue_wait - *before.run_queue_wait - excused), 0.0);
  run.run_queue_share = wait_us > 0 ? wait_us / (wait_us + cpu_us) : 0;
  run.noisy = run.run_queue_share > most_run_queue_share;
}

/// A server that was started for the run has also counted the request that tried each connection.
/// Those are taken to have cost what the others did, and to have been spread evenly.
void leave_out_trials(std::vector<double>& busy_shares, const schedule& planned) {
  const double trials = planned.connections;
  const double each = std::accumulate(busy_shares.begin(), busy_shares.end(), 0.0) * trials /
                      (trials + static_cast<double>(planned.requests.size())) /
                      static_cast<double>(busy_shares.size());
  for (double& share : busy_shares) share = std::max(share - each, 0.0);
}

void check_obedience(const experiment& settings, steal_mode mode, const run_outcome& outcome,
                     std::size_t cores) {
  const auto insist = [](const char* flag, const char* variable, const std::string& had,
                         const std::string& wanted) {
    if (had == wanted) return;
    throw std::runtime_error(
        fmt::format("the server ran with {0} {1} though {2} was {3}: take {0} out of its command, "
                    "since a flag wins",
                    flag, had, variable, wanted));
  };
  insist("--steal", "WEFT_STEAL", outcome.mode, std::string(to_string(mode)));
  insist("--cores", "WEFT_CORES", std::to_string(cores), std::to_string(settings.server.cores));
}

/// A server of the user's has its own options for these things.
experiment with_options_for(const load& offered, experiment settings) {
  if (settings.own_server || settings.command.empty()) return settings;
  if (offered.has_background) settings.command.emplace_back("--background");
  if (offered.shed_after > 0ms)
    settings.command.push_back(fmt::format("--shed-after-ms={}", offered.shed_after / 1ms));
  return settings;
}

}  // namespace

run_outcome run_for_real(const experiment& settings, const load& offered, const schedule& planned,
                         steal_mode mode, const std::function<void()>& when_connected) {
  const experiment for_load = with_options_for(offered, settings);
  server target(for_load, mode);
  run_outcome outcome;
  readings taken;
  try {
    auto connections = open_connections(target.address(), offered, planned.connections);
    if (when_connected) when_connected();
    taken = drive(settings, offered, planned, target, connections, outcome);
  } catch (const std::exception&) {
    // If the server has died, that explains more than a lost connection does.
    target.check_alive(300ms);
    throw;
  }
  note_use_of_cpus(settings, offered, taken, outcome.figures);

  const std::string after = settings.already_running() ? taken.after.metrics : target.stop();
  outcome.figures.server = counted_between(taken.before.metrics, after, taken.span);
  outcome.driver = runtime_setting(after, "backend");
  outcome.mode = runtime_setting(after, "steal");
  if (auto& counted = outcome.figures.server) {
    if (!settings.already_running()) {
      check_obedience(settings, mode, outcome, counted->busy_share_by_core.size());
      leave_out_trials(counted->busy_share_by_core, planned);
    }
    for (double& share : counted->busy_share_by_core) share = std::min(share, 1.0);
  } else if (!settings.metrics_path.empty()) {
    throw std::runtime_error(fmt::format("{} does not give weft's metrics", settings.metrics_path));
  }
  return outcome;
}

}  // namespace weft::compare
