// Percentiles and spreads.
#pragma once

#include <weft/core/time.hpp>

#include <algorithm>
#include <cmath>
#include <vector>

namespace weft::tools {

inline double in_microseconds(duration span) noexcept {
  return std::chrono::duration<double, std::micro>(span).count();
}

/// Returns the percentile by nearest rank: the smallest value that `fraction` of the values do not
/// exceed. Returns 0 if there are no values.
inline double percentile(std::vector<double> values, double fraction) {
  if (values.empty()) return 0;
  // A tiny amount is subtracted, or rounding could lift an exact product such as 0.99 * 100 to the
  // next rank.
  const double rank = std::ceil(fraction * static_cast<double>(values.size()) - 1e-9);
  const auto chosen = values.begin() + static_cast<std::ptrdiff_t>(std::max(rank, 1.0)) - 1;
  std::ranges::nth_element(values, chosen);
  return *chosen;
}

struct spread {
  double lowest = 0;
  double median = 0;
  double highest = 0;
};

inline spread spread_of(const std::vector<double>& values) {
  // The median of an even number of values is the mean of the middle two.
  const double median = (percentile(values, 0.5) + percentile(values, 0.5 + 1e-7)) / 2;
  return {percentile(values, 0), median, percentile(values, 1)};
}

/// Returns the spread of `figure(item)` over all the `items`.
spread spread_of(const auto& items, const auto& figure) {
  std::vector<double> values;
  values.reserve(items.size());
  for (const auto& item : items) values.push_back(static_cast<double>(figure(item)));
  return spread_of(values);
}

}  // namespace weft::tools
