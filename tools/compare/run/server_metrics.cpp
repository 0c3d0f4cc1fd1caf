#include "compare/run/server_metrics.hpp"

#include "common/statistics.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <numeric>
#include <sstream>

namespace weft::compare {
namespace {

/// Returns, for each core, the sum of its lines of the counter `weft_NAME_total`. A line that names
/// no core counts for the first. Only lines with `label` in them count.
std::vector<double> by_core(std::string_view metrics, std::string_view name,
                            std::string_view label = {}) {
  constexpr std::string_view core_label = "{core=\"";
  const std::string prefix = fmt::format("weft_{}_total", name);
  std::vector<double> sums;
  std::istringstream lines{std::string(metrics)};
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with(prefix) || line.find(label) == std::string::npos) continue;
    const bool has_core = line.substr(prefix.size()).starts_with(core_label);
    const std::size_t core =
        has_core ? std::strtoul(&line[prefix.size() + core_label.size()], nullptr, 10) : 0;
    if (core >= most_cores) continue;
    sums.resize(std::max(sums.size(), core + 1));
    sums[core] += std::strtod(&line[line.rfind(' ') + 1], nullptr);
  }
  return sums;
}

}  // namespace

std::string runtime_setting(std::string_view metrics, std::string_view label) {
  const std::string opening = fmt::format("{}=\"", label);
  const std::size_t start = metrics.find(opening, metrics.find("\nweft_runtime_info{"));
  if (start == std::string_view::npos) return {};
  metrics.remove_prefix(start + opening.size());
  return std::string(metrics.substr(0, metrics.find_first_not_of("abcdefghijklmnopqrstuvwxyz")));
}

std::optional<double> counter_total(std::string_view metrics, std::string_view name) {
  const std::vector<double> cores = by_core(metrics, name);
  if (cores.empty()) return std::nullopt;
  return std::accumulate(cores.begin(), cores.end(), 0.0);
}

unsigned cores_in(std::string_view metrics) {
  return static_cast<unsigned>(by_core(metrics, "busy_seconds").size());
}

std::optional<server_figures> counted_between(std::string_view before, std::string_view after,
                                              duration span) {
  const auto total = [&](std::string_view name) {
    return counter_total(after, name).value_or(0) - counter_total(before, name).value_or(0);
  };
  server_figures counted{total("steals") + total("partition_steals"),
                         total("rescued_ready") + total("rescued_timers") +
                             total("rescued_completions") + total("rescued_calls"),
                         total("pokes"), total("stealable_wait_seconds") * 1e6,
                         by_core(after, "busy_seconds")};
  std::vector<double>& shares = counted.busy_share_by_core;
  if (shares.empty()) return std::nullopt;
  const auto share_of = [&](const char* name, std::string_view label) {
    std::vector<double> later = by_core(after, name, label);
    std::vector<double> earlier = by_core(before, name, label);
    later.resize(shares.size());
    earlier.resize(shares.size());
    for (std::size_t core = 0; core < later.size(); ++core) {
      later[core] = (later[core] - earlier[core]) * 1e6 / tools::in_microseconds(span);
    }
    return later;
  };
  shares = share_of("busy_seconds", {});
  const std::vector<double> background = share_of("group_busy_seconds", R"(group="background")");
  const double of_background = std::accumulate(background.begin(), background.end(), 0.0);
  if (of_background <= 0) return counted;
  // The metrics may cover a little more time than `span`.
  // Time in which a thread had no CPU was not there to be used.
  const std::vector<double> lost = share_of("run_queue_wait_seconds", {});
  double spare = 0;
  for (std::size_t core = 0; core < shares.size(); ++core) {
    spare += (std::max(1 - shares[core], 0.0) + background[core]) * (1 - std::min(lost[core], 0.5));
    shares[core] -= background[core];
  }
  // weft-httpd says how much of its background's time was work, and not the cost of yielding.
  constexpr std::string_view work_line = "\nhttpd_background_work_seconds_total ";
  const auto work_in = [&](std::string_view metrics) {
    const std::size_t at = metrics.find(work_line);
    return at == std::string_view::npos
               ? 0
               : std::stod(std::string(metrics.substr(at + work_line.size(), 32)));
  };
  const double work = (work_in(after) - work_in(before)) * 1e6 / tools::in_microseconds(span);
  counted.background_share = std::min((work > 0 ? work : of_background) / spare, 1.0);
  return counted;
}

}  // namespace weft::compare
