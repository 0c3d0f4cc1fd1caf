#include "compare/run/figures.hpp"

#include "common/statistics.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <numeric>
#include <sstream>

namespace weft::compare {
namespace {

struct latency_list {
  void add(const sample& next) {
    us.push_back(tools::in_microseconds(next.latency));
    if (!next.answered) ++unanswered;
  }

  [[nodiscard]] class_figures figures() const {
    const double sum = std::accumulate(us.begin(), us.end(), 0.0);
    return {us.size(),
            unanswered,
            us.empty() ? 0 : sum / static_cast<double>(us.size()),
            tools::percentile(us, 0.5),
            tools::percentile(us, 0.99),
            tools::percentile(us, 0.999),
            tools::percentile(us, 1)};
  }

  std::vector<double> us;
  std::size_t unanswered = 0;
};

/// Returns, for each core, the sum of its lines of the metric `name`.
std::vector<double> by_core(std::string_view metrics, std::string_view name) {
  const std::string prefix = fmt::format("weft_{}_total{{core=\"", name);
  std::vector<double> sums;
  std::istringstream lines{std::string(metrics)};
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with(prefix)) continue;
    const std::size_t core = std::strtoul(&line[prefix.size()], nullptr, 10);
    if (core >= most_cores) continue;
    sums.resize(std::max(sums.size(), core + 1));
    sums[core] += std::strtod(&line[line.rfind(' ') + 1], nullptr);
  }
  return sums;
}

}  // namespace

run_figures summarise(const load& offered, const schedule& planned,
                      const std::vector<sample>& samples, duration warm_up) {
  std::vector<latency_list> classes(offered.classes.size());
  latency_list judged;
  std::vector<double> lags;
  lags.reserve(samples.size());
  for (std::size_t index = 0; index < samples.size(); ++index) {
    const planned_request& request = planned.requests[index];
    lags.push_back(tools::in_microseconds(samples[index].lag));
    if (request.at < warm_up) continue;
    classes[request.kind].add(samples[index]);
    if (offered.classes[request.kind].judged) judged.add(samples[index]);
  }

  run_figures run;
  run.requests = samples.size();
  for (const latency_list& each : classes) run.classes.push_back(each.figures());
  run.judged = judged.figures();
  for (const double each : curve_fractions)
    run.curve_us.push_back(tools::percentile(judged.us, each));
  if (!planned.requests.empty()) {
    // A run counts as overloaded if most requests queued for a good part of its length.
    const double length_us = tools::in_microseconds(planned.requests.back().at);
    run.overloaded =
        run.judged.p50_us - run.curve_us.front() > length_us / 10 || run.judged.unanswered > 0;
  }
  run.generator_lag_p99_us = tools::percentile(lags, 0.99);
  run.generator_lag_max_us = tools::percentile(lags, 1);
  return run;
}

std::string runtime_setting(std::string_view metrics, std::string_view label) {
  const std::string opening = fmt::format("{}=\"", label);
  const std::size_t start = metrics.find(opening, metrics.find("\nweft_runtime_info{"));
  if (start == std::string_view::npos) return {};
  metrics.remove_prefix(start + opening.size());
  return std::string(metrics.substr(0, metrics.find_first_not_of("abcdefghijklmnopqrstuvwxyz")));
}

std::optional<server_figures> counted_between(std::string_view before, std::string_view after,
                                              duration span) {
  const auto added = [&](std::string_view name) {
    std::vector<double> cores = by_core(after, name);
    std::vector<double> earlier = by_core(before, name);
    earlier.resize(cores.size());
    std::ranges::transform(cores, earlier, cores.begin(), std::minus());
    return cores;
  };
  const auto total = [&](std::string_view name) {
    const std::vector<double> cores = added(name);
    return std::accumulate(cores.begin(), cores.end(), 0.0);
  };
  server_figures counted{total("steals") + total("partition_steals"),
                         total("rescued_ready") + total("rescued_timers") +
                             total("rescued_completions") + total("rescued_calls"),
                         total("pokes"), total("stealable_wait_seconds") * 1e6,
                         added("busy_seconds")};
  if (counted.busy_share_by_core.empty()) return std::nullopt;
  for (double& seconds : counted.busy_share_by_core) {
    seconds *= 1e6 / tools::in_microseconds(span);
  }
  return counted;
}

}  // namespace weft::compare
