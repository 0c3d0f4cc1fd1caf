// The ratio of two figures that were measured in pairs, with an interval.
#pragma once

#include <cstddef>
#include <limits>
#include <vector>

namespace weft::compare {

struct paired_ratio {
  /// The geometric mean of the pairs' ratios.
  double ratio = 1;
  /// With fewer than `fewest_pairs`, the interval has no bounds.
  double lowest = 0;
  double highest = std::numeric_limits<double>::infinity();
  std::size_t pairs = 0;

  static constexpr std::size_t fewest_pairs = 3;

  [[nodiscard]] bool is_bounded() const noexcept { return pairs >= fewest_pairs; }
};

/// Pairs each of `figures` with the entry of `baseline` at the same place, and leaves out pairs
/// with a value that is not above zero. The interval is Student's, for the logarithms of the
/// ratios. It misses the true ratio with a chance of `risk`.
paired_ratio ratio_of(const std::vector<double>& figures, const std::vector<double>& baseline,
                      double risk);

}  // namespace weft::compare
