#include "report.hpp"

#include "common/machine.hpp"
#include "common/statistics.hpp"

#include <nlohmann/json.hpp>

namespace weft::bench {
namespace {

using json = nlohmann::ordered_json;

constexpr int format_version = 1;

json term_json(const term& named) {
  return {{"arm", named.arm}, {"figure", named.figure}};
}

json arm_json(const arm_result& result) {
  json made{{"name", result.name}, {"state", to_string(result.state)}, {"samples", result.samples}};
  if (result.state != arm_state::measured) made["message"] = result.message;
  return made;
}

json comparison_json(const comparison_result& result) {
  const comparison& asked = result.asked;
  json made{{"value", term_json(asked.value)}};
  if (asked.divisor) made["divisor"] = term_json(*asked.divisor);
  if (asked.target) {
    made["target"] = {{"relation", to_string(asked.target->relation)},
                      {"bound", asked.target->bound}};
  }
  made["samples"] = result.values;
  if (!result.values.empty()) {
    const tools::spread range = tools::spread_of(result.values);
    made["lowest"] = range.lowest;
    made["median"] = range.median;
    made["highest"] = range.highest;
  }
  made["verdict"] = to_string(result.verdict);
  return made;
}

json row_json(const row_result& result) {
  json made{{"name", result.name},
            {"title", result.title},
            {"arms", json::array()},
            {"comparisons", json::array()}};
  for (const auto& each : result.arms) made["arms"].push_back(arm_json(each));
  for (const auto& each : result.comparisons) made["comparisons"].push_back(comparison_json(each));
  return made;
}

}  // namespace

std::string to_json(const std::vector<row_result>& results, const workbench& bench,
                    double stolen_share) {
  json made{{"format", format_version},
            {"weft", version()},
            {"machine",
             {{"description", tools::describe_machine()},
              {"cpus", tools::usable_cpus().size()},
              {"stolen_share", stolen_share}}},
            {"settings",
             {{"repeats", bench.settings.repeats},
              {"short_sample_ms", bench.settings.short_sample.count()},
              {"long_sample_ms", bench.settings.long_sample.count()},
              {"backend", to_string(bench.settings.backend)}}},
            {"versions", bench.versions()},
            {"rows", json::array()}};
  for (const row_result& each : results) made["rows"].push_back(row_json(each));
  // A failed peer's last words need not be UTF-8.
  return made.dump(2, ' ', false, json::error_handler_t::replace) + '\n';
}

}  // namespace weft::bench
