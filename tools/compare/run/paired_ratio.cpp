#include "compare/run/paired_ratio.hpp"

#include <boost/math/distributions/students_t.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace weft::compare {

paired_ratio ratio_of(const std::vector<double>& figures, const std::vector<double>& baseline,
                      double risk) {
  std::vector<double> logarithms;
  for (std::size_t pair = 0; pair < std::min(figures.size(), baseline.size()); ++pair) {
    if (figures[pair] > 0 && baseline[pair] > 0)
      logarithms.push_back(std::log(figures[pair] / baseline[pair]));
  }
  if (logarithms.empty()) return {};
  const auto count = static_cast<double>(logarithms.size());
  const double mean = std::accumulate(logarithms.begin(), logarithms.end(), 0.0) / count;
  paired_ratio found{.ratio = std::exp(mean), .pairs = logarithms.size()};
  if (!found.is_bounded()) return found;

  double squares = 0;
  for (const double each : logarithms) squares += (each - mean) * (each - mean);
  const double standard_error = std::sqrt(squares / (count - 1) / count);
  const double reach =
      standard_error * quantile(complement(boost::math::students_t(count - 1), risk / 2));
  found.lowest = std::exp(mean - reach);
  found.highest = std::exp(mean + reach);
  return found;
}

}  // namespace weft::compare
