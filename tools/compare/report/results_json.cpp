// Writes results.json. A change that an older reader would misread needs a new `format_version`.
#include "common/statistics.hpp"
#include "compare/report/report.hpp"
#include "compare/report/verdict.hpp"
#include "compare/run/judgement.hpp"

#include <nlohmann/json.hpp>

namespace weft::compare {
namespace {

using nlohmann::json;
using tools::in_microseconds;

json value_or_null(const auto& optional) {
  return optional ? json(*optional) : json();
}

/// Only the names are written. The values may be credentials, and this file gets passed around.
std::vector<std::string> names_of_headers(const std::vector<std::string>& headers) {
  std::vector<std::string> names;
  names.reserve(headers.size());
  for (const std::string& each : headers) names.push_back(each.substr(0, each.find(':')));
  return names;
}

json ratio_json(const paired_ratio& found) {
  return {{"ratio", found.ratio},
          {"lowest", found.is_bounded() ? json(found.lowest) : json()},
          {"highest", found.is_bounded() ? json(found.highest) : json()},
          {"pairs", found.pairs}};
}

json judgement_json(const load_figures& figures, const experiment& settings) {
  constexpr std::array outcomes{"wins", "too dear", "loses", "same", "open", "overloaded"};
  const judgement found = judge(figures, settings);
  json contests = json::array();
  for (const contest& each : found.contests) {
    contests.push_back(
        {{"steal", figures.arms[contests.size() + 1].mode},
         {"outcome",
          found.too_noisy ? "too noisy" : outcomes.at(static_cast<std::size_t>(each.found))},
         {"by", each.by_capacity() ? "capacity" : "p99"},
         {"figure", ratio_json(each.figure)},
         {"cpu_time", each.cpu_time ? ratio_json(*each.cpu_time) : json()}});
  }
  return {{"recommended", found.too_noisy ? json() : json(figures.arms[found.recommended].mode)},
          {"contests", contests}};
}

}  // namespace

// nlohmann-json finds these by argument-dependent lookup.
// NOLINTBEGIN(misc-use-internal-linkage)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(class_figures, requests, unanswered, mean_us, p50_us, p99_us,
                                   p999_us, max_us, errors)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(capacity, requests_per_second, lower_bound)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(trial_figures::alternative, name, samples)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(trial_figures, choice, figure, unit, alternatives, remark)

void to_json(json& out, const request_class& kind) {
  out = {{"name", kind.name},
         {"share", kind.share},
         {"target", kind.built_in ? kind.words[1] : kind.name},
         {"words", kind.words},
         {"headers", names_of_headers(kind.headers)},
         {"judged", kind.judged},
         {"mean_work_us", kind.mean_work_us}};
}

void to_json(json& out, const run_figures& run) {
  const auto counted = [&](double server_figures::* figure) {
    return run.server ? json(std::llround(*run.server.*figure)) : json();
  };
  out = {{"requests_per_second", run.requests_per_second},
         {"classes", run.classes},
         {"judged", run.judged},
         {"goodput", run.goodput},
         {"good_p99_us", run.good_p99_us},
         {"background_share", run.server ? value_or_null(run.server->background_share) : json()},
         {"curve_us", run.curve_us},
         {"cpu_us_per_request", value_or_null(run.cpu_us_per_request)},
         {"cpu_cores", value_or_null(run.cpu_cores)},
         {"run_queue_share", value_or_null(run.run_queue_share)},
         {"noisy", run.noisy},
         {"generator_lag_p99_us", run.generator_lag_p99_us},
         {"generator_lag_max_us", run.generator_lag_max_us},
         {"host_steal_share", run.host_steal_share},
         {"steals", counted(&server_figures::steals)},
         {"rescues", counted(&server_figures::rescues)},
         {"pokes", counted(&server_figures::pokes)},
         {"stealable_wait_us", counted(&server_figures::stealable_wait_us)},
         {"busy_share_by_core", run.server ? json(run.server->busy_share_by_core) : json()},
         {"overloaded", run.overloaded},
         {"disturbed", run.disturbed}};
}

void to_json(json& out, const arm_figures& arm) {
  out = {{"steal", arm.mode},
         {"runs", arm.runs},
         {"discarded", arm.discarded},
         {"sweep", arm.sweep},
         {"capacities", arm.capacities}};
}

void to_json(json& out, const load_figures& figures) {
  const load& offered = figures.offered;
  out = {{"name", offered.name},
         {"description", offered.description},
         {"skew", offered.skew},
         {"protocol", offered.protocol == protocol::http ? "http" : "redis"},
         {"headers", names_of_headers(offered.headers)},
         {"expected", offered.expected},
         {"requests_per_second", offered.requests_per_second},
         {"hot_share", value_or_null(offered.hot_share)},
         {"keys", offered.keys},
         {"key_exponent", offered.key_exponent},
         {"connections", offered.connections},
         {"length_factor", offered.length_factor},
         {"classes", offered.classes},
         {"arms", figures.arms}};
}

void to_json(json& out, const probe_figures& probe) {
  out = {{"steal", to_string(probe.mode)},
         {"idle_share_of_core", probe.idle_share_of_core},
         {"stalled_sleep_us", probe.stalled_sleep_us}};
}
// NOLINTEND(misc-use-internal-linkage)

std::string to_json(const results& measured) {
  constexpr int format_version = 1;
  const experiment& settings = measured.settings;
  json costs;
  for (const auto& [name, value] : all_costs) {
    if (settings.simulated) costs[std::string(name)] = in_microseconds(*settings.simulated.*value);
  }
  json loads = measured.loads;
  for (std::size_t index = 0; index < loads.size(); ++index) {
    const bool judged = measured.cut_short_by.empty() && settings.modes.size() > 1;
    loads[index]["judgement"] = judged ? judgement_json(measured.loads[index], settings) : json();
  }
  const json document = {
      {"format_version", format_version},
      {"weft_version", version()},
      {"machine", measured.machine},
      {"simulated", settings.simulated.has_value()},
      {"verdict", verdict_for(measured)},
      {"cut_short_by", measured.cut_short_by.empty() ? json() : json(measured.cut_short_by)},
      {"settings",
       {{"cores", settings.server.cores},
        {"backend", measured.driver},
        {"chaos", settings.server.chaos},
        {"bound", settings.server.pin_threads || !settings.server.cpus.empty()},
        {"rescue_after_us", in_microseconds(settings.server.rescue_after)},
        {"command", settings.command},
        {"address", settings.address ? json(settings.address->to_string()) : json()},
        {"admin", settings.admin ? json(settings.admin->to_string()) : json()},
        {"server_cpus", settings.server_cpus},
        {"generator_cpus", settings.generator_cpus},
        {"http2", settings.http2},
        {"connections", settings.connections},
        {"repeats", settings.repeats},
        {"doublings", settings.doublings},
        {"warm_up_us", in_microseconds(settings.warm_up)},
        {"length_us", in_microseconds(settings.length)},
        {"patience_us", in_microseconds(settings.patience())},
        {"sweep", settings.sweep},
        {"slo_us", settings.slo ? json(in_microseconds(*settings.slo)) : json()},
        {"costs_us", costs},
        {"curve_fractions", curve_fractions},
        {"seed", settings.seed},
        {"real_time_generator", measured.real_time_generator}}},
      {"loads", loads},
      {"probes", measured.probes},
      {"trials", measured.trials},
  };
  return document.dump(2, ' ', false, json::error_handler_t::replace) + '\n';
}

}  // namespace weft::compare
