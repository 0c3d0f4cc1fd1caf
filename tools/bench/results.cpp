#include "results.hpp"

#include "common/statistics.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace weft::bench {
namespace {

std::vector<double> series_of(const term& wanted, const std::vector<arm_result>& arms) {
  const auto found = std::ranges::find(arms, wanted.arm, &arm_result::name);
  return found == arms.end() ? std::vector<double>() : found->series(wanted.figure);
}

std::vector<double> values_of(const comparison& asked, const std::vector<arm_result>& arms) {
  std::vector<double> values = series_of(asked.value, arms);
  if (!asked.divisor) return values;
  const std::vector<double> divisors = series_of(*asked.divisor, arms);
  if (divisors.size() != values.size()) return {};
  std::ranges::transform(values, divisors, values.begin(), std::divides());
  if (!std::ranges::all_of(values, [](double each) { return std::isfinite(each); })) return {};
  return values;
}

bool satisfies(const tools::spread& values, const target& goal) noexcept {
  switch (goal.relation) {
    case relation::at_least:
      return values.median >= goal.bound;
    case relation::at_most:
      return values.median <= goal.bound;
    case relation::below:
      return values.median < goal.bound;
    case relation::always_at_most:
      return values.highest <= goal.bound;
  }
  return false;
}

}  // namespace

std::vector<double> arm_result::series(const std::string& figure) const {
  std::vector<double> values;
  for (const figures& sample : samples) {
    if (!sample.contains(figure)) return {};
    values.push_back(sample.at(figure));
  }
  return values;
}

comparison_result judge(const comparison& asked, const std::vector<arm_result>& arms) {
  comparison_result judged{asked, values_of(asked, arms)};
  if (judged.values.empty()) return judged;
  if (asked.target) {
    const bool met = satisfies(tools::spread_of(judged.values), *asked.target);
    judged.verdict = met ? verdict::met : verdict::missed;
  } else {
    judged.verdict = verdict::no_target;
  }
  return judged;
}

std::string_view to_string(arm_state state) noexcept {
  constexpr std::array names{"measured", "skipped", "failed"};
  return names[static_cast<std::size_t>(state)];
}

std::string_view to_string(verdict outcome) noexcept {
  constexpr std::array names{"met", "missed", "no target", "not measured"};
  return names[static_cast<std::size_t>(outcome)];
}

std::string_view to_string(relation kind) noexcept {
  constexpr std::array names{"at least", "at most", "below", "always at most"};
  return names[static_cast<std::size_t>(kind)];
}

}  // namespace weft::bench
