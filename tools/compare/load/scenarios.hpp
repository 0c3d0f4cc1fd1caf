// The built-in loads. Each has one dial for its skew, and a rate that grows with the cores.
#pragma once

#include "compare/load/load.hpp"

#include <span>
#include <string_view>

namespace weft::compare {

struct scenario {
  std::string_view name;
  std::string_view dial;
  double usual_skew;
  double highest_skew;
  bool in_quick_run;
  load (*shape)(double skew, unsigned cores);

  /// Throws `std::invalid_argument` if `skew` is out of range.
  [[nodiscard]] load make(std::optional<double> skew, unsigned cores) const;
};

std::span<const scenario> all_scenarios();

/// In any letter case, with spaces, hyphens or underscores. Throws `std::invalid_argument`.
const scenario& find_scenario(std::string_view name);

/// The share of the requests that makes one core's load `extra` times an even share higher.
double hot_share_for(double extra, unsigned cores);

}  // namespace weft::compare
