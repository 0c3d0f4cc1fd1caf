#include "report.hpp"

#include "common/statistics.hpp"
#include "common/text_table.hpp"

#include <fmt/format.h>
#include <boost/algorithm/string/join.hpp>

#include <algorithm>
#include <cmath>

namespace weft::bench {
namespace {

std::string rounded(double value) {
  const double size = std::abs(value);
  const int decimals = size >= 100 || size == 0 ? 0 : size >= 10 ? 1 : size >= 2 ? 2 : 3;
  return fmt::format("{:.{}f}", value, decimals);
}

/// The median, and the range if there is one.
std::string spread_text(const std::vector<double>& values) {
  if (values.empty()) return "";
  const auto [lowest, median, highest] = tools::spread_of(values);
  if (lowest == highest) return rounded(median);
  return fmt::format("{} ({} to {})", rounded(median), rounded(lowest), rounded(highest));
}

std::string figures_table(const std::vector<arm_result>& arms) {
  std::vector<std::string> heading{""};
  for (const arm_result& each : arms) {
    if (each.samples.empty()) continue;
    for (const auto& [figure, value] : each.samples.front()) {
      if (std::ranges::find(heading, figure) == heading.end()) heading.push_back(figure);
    }
  }
  tools::table_rows lines{heading};
  for (const arm_result& each : arms) {
    if (each.samples.empty()) continue;
    std::vector<std::string>& line = lines.emplace_back(1, each.name);
    for (std::size_t column = 1; column < heading.size(); ++column) {
      line.push_back(spread_text(each.series(heading[column])));
    }
  }
  return lines.size() > 1 ? tools::text_table(lines, heading.size()) : "";
}

std::string label_of(const comparison& asked) {
  const term& value = asked.value;
  if (!asked.divisor) return fmt::format("{}, {}", value.arm, value.figure);
  if (asked.divisor->figure == value.figure) {
    return fmt::format("{} / {}, {}", value.arm, asked.divisor->arm, value.figure);
  }
  return fmt::format("{} {} / {} {}", value.arm, value.figure, asked.divisor->arm,
                     asked.divisor->figure);
}

std::string comparisons_table(const std::vector<comparison_result>& comparisons) {
  tools::table_rows lines;
  for (const auto& [asked, values, outcome] : comparisons) {
    if (asked.target) {
      lines.push_back({label_of(asked), spread_text(values),
                       fmt::format("{} {}", to_string(asked.target->relation), asked.target->bound),
                       std::string(to_string(outcome))});
    } else if (!values.empty()) {
      lines.push_back({label_of(asked), spread_text(values)});
    }
  }
  return tools::text_table(lines, 4);
}

}  // namespace

std::string to_text(const row_result& result) {
  std::string text = fmt::format("{}: {}\n", result.name, result.title);
  text += figures_table(result.arms);
  for (const arm_result& each : result.arms) {
    if (each.state == arm_state::measured) continue;
    text += fmt::format("  {} {}: {}\n", each.name, to_string(each.state), each.message);
  }
  return text + comparisons_table(result.comparisons);
}

std::string summary(const std::vector<row_result>& results) {
  std::map<verdict, int> counts;
  std::vector<std::string> missing;
  for (const row_result& each : results) {
    const int missed_before = counts[verdict::missed];
    for (const comparison_result& judged : each.comparisons) {
      if (judged.asked.target) ++counts[judged.verdict];
    }
    if (counts[verdict::missed] > missed_before) missing.push_back(each.name);
  }
  return fmt::format(
      "Targets: {} met, {} missed{}, {} not measured.\n", counts[verdict::met],
      counts[verdict::missed],
      missing.empty() ? "" : fmt::format(" (in {})", boost::algorithm::join(missing, ", ")),
      counts[verdict::not_measured]);
}

}  // namespace weft::bench
