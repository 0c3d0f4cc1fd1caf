// results.json. A change that an older reader would misread needs a new `format_version`.
#include "report.hpp"
#include "statistics.hpp"

#include <nlohmann/json.hpp>

namespace weft::compare {

// nlohmann-json finds these by argument-dependent lookup.
// NOLINTBEGIN(misc-use-internal-linkage)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(request_class, name, share, target)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(class_figures, requests, unanswered, p50_us, p99_us, p999_us)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(run_figures, classes, cpu_us_per_request, generator_lag_p99_us,
                                   generator_lag_max_us, host_steal_share, steals, rescues, pokes,
                                   disturbed)

void to_json(nlohmann::json& out, const arm_figures& arm) {
  out = {{"steal", to_string(arm.mode)}, {"runs", arm.runs}, {"discarded", arm.discarded}};
}

void to_json(nlohmann::json& out, const load_figures& figures) {
  const load& offered = figures.offered;
  out = {{"name", offered.name},
         {"description", offered.description},
         {"requests_per_second", offered.requests_per_second},
         {"hot_share", offered.hot_share ? nlohmann::json(*offered.hot_share) : nlohmann::json()},
         {"length_factor", offered.length_factor},
         {"classes", offered.classes},
         {"arms", figures.arms}};
}

void to_json(nlohmann::json& out, const probe_figures& probe) {
  out = {{"steal", to_string(probe.mode)},
         {"idle_share_of_core", probe.idle_share_of_core},
         {"stalled_sleep_us", probe.stalled_sleep_us}};
}
// NOLINTEND(misc-use-internal-linkage)

std::string to_json(const results& measured) {
  constexpr int format_version = 1;
  const experiment& settings = measured.settings;
  const nlohmann::json document = {
      {"format_version", format_version},
      {"weft_version", version()},
      {"machine", measured.machine},
      {"settings",
       {{"cores", settings.server.cores},
        {"backend", measured.driver},
        {"chaos", settings.server.chaos},
        {"repeats", settings.repeats},
        {"warm_up_us", in_microseconds(settings.warm_up)},
        {"length_us", in_microseconds(settings.length)},
        {"seed", settings.seed},
        {"real_time_generator", measured.real_time_generator}}},
      {"loads", measured.loads},
      {"probes", measured.probes},
  };
  return document.dump(2) + '\n';
}

}  // namespace weft::compare
