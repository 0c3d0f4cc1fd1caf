#include "compare/report/method_notes.hpp"

#include "common/statistics.hpp"
#include "compare/report/spelling.hpp"
#include "compare/run/judgement.hpp"

#include <fmt/format.h>

namespace weft::compare {
namespace {

std::string describe_disturbances(const results& measured) {
  std::size_t repeated = 0;
  std::ptrdiff_t kept = 0;
  double most_stolen = 0;
  for (const load_figures& figures : measured.loads) {
    for (const arm_figures& arm : figures.arms) {
      repeated += arm.discarded.size();
      kept += std::ranges::count_if(arm.runs, &run_figures::disturbed);
      for (const run_figures& run : arm.runs)
        most_stolen = std::max(most_stolen, run.host_steal_share);
    }
  }
  return fmt::format(
      "Runs in which the machine paused: {} repeated, {} kept (marked *). Host steal time: at most "
      "{:.1f}%. A ~ marks runs in which the server often had no CPU.",
      repeated, kept, most_stolen * 100);
}

std::vector<std::string> notes_on_real_runs(const results& measured) {
  const experiment& settings = measured.settings;
  const std::string subject =
      settings.already_running()
          ? fmt::format("The server that was running at {}",
                        settings.address.value_or(net::address()).to_string())
      : settings.own_server ? joined(settings.command, " ")
                            : fmt::format("weft-httpd {}", version());
  std::vector notes{
      fmt::format("{}{} on {} {}core(s){}{}{}; {}. {}", subject,
                  settings.already_running() && !settings.admin ? ", taken to be" : "",
                  settings.server.cores,
                  settings.server.pin_threads || !settings.server.cpus.empty() ? "bound " : "",
                  measured.driver.empty() ? "" : " with ", measured.driver,
                  settings.server.chaos ? ", under chaos" : "", measured.machine,
                  settings.admin
                      ? std::string("Its mode was switched while it served its own traffic, and "
                                    "the latencies are those of the probe's requests.")
                  : settings.server_cpus.empty()
                      ? std::string("The generator shares the server's CPUs.")
                      : fmt::format("The generator has {} other CPU(s) to itself.",
                                    settings.generator_cpus.size())),
      describe_disturbances(measured)};
  if (settings.http2) {
    notes.emplace_back(
        "The requests were made with HTTP/2. Any wait for the server's limit on streams is part of "
        "their latency.");
  }
  if (!measured.real_time_generator && settings.server_cpus.empty()) {
    notes.emplace_back(
        "The generator was refused real-time priority, so it waits for busy CPUs. Its lag is part "
        "of "
        "every latency, and can hide a gain.");
  }
  if (settings.already_running() && settings.pid == 0 && measured.driver.empty()) {
    notes.emplace_back(
        "Without --pid, --admin or --metrics-path, the server's use of CPUs is not known.");
  }
  if (measured.driver.empty() && !settings.already_running()) {
    notes.emplace_back(
        "The server left no metrics, so nothing confirms that it obeys WEFT_STEAL. A program under "
        "weft::run leaves them on SIGTERM.");
  }
  return notes;
}

std::string describe_simulation(const experiment& settings, const modelled_costs& costs) {
  std::vector<std::string> charged;
  charged.reserve(all_costs.size());
  for (const auto& [name, value] : all_costs) {
    charged.push_back(fmt::format("{} {}", name, spell_time(tools::in_microseconds(costs.*value))));
  }
  return fmt::format(
      "Nothing here was measured on hardware: {} ran over weft {}'s sockets, loops and stealing on "
      "{} "
      "virtual core(s), in virtual time, with these costs: {}. Other code takes time only in "
      "weft::burn, "
      "and caches and memory are not modelled.",
      settings.own_service ? "your service" : "weft-httpd's routes", version(),
      settings.server.cores, joined(charged, ", "));
}

std::string remark_on_small_runs(const experiment& settings) {
  constexpr double enough = 1000;
  double fewest = enough;
  for (const load& each : settings.loads) {
    const std::chrono::duration<double> length = each.length_factor * settings.length;
    fewest = std::min(fewest, each.requests_per_second * length.count());
  }
  if (fewest == enough) return {};
  return fmt::format(
      " The shortest have about {:.0f} requests, so their p99 rests on a few, and their p99.9 is "
      "the longest.",
      fewest);
}

}  // namespace

std::vector<std::string> method_notes(const results& measured) {
  const experiment& settings = measured.settings;
  std::vector notes = settings.simulated
                          ? std::vector{describe_simulation(settings, *settings.simulated)}
                          : notes_on_real_runs(measured);
  notes.push_back(
      fmt::format("Times are in µs from each request's planned send time: medians of runs of {} or "
                  "more, with seed {}.{}",
                  spell_time(tools::in_microseconds(settings.length)), settings.seed,
                  remark_on_small_runs(settings)));
  if (settings.modes.size() == 1) return notes;
  notes.push_back(
      fmt::format("A ratio is the geometric mean over the repeats. Its interval is so wide that "
                  "the chance of any false "
                  "gain or loss in this report is {:g}%.",
                  100 * risk_of_false_verdict));
  notes.push_back(fmt::format(
      "Stealing cannot split one key's writes{}, or reach a sharded<T> "
      "behind a pinned fiber or a long call. There it only moves other work out of the way, and "
      "under overload it does nothing.",
      settings.http2 ? "" : " or one connection's requests"));
  return notes;
}

}  // namespace weft::compare
