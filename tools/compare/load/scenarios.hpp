// The built-in loads. Each has one parameter that sets how uneven it is (its skew), and a rate that
// grows with the number of cores.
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

/// Finds a scenario by its name, in any letter case and with spaces, hyphens or underscores between
/// the words. Throws `std::invalid_argument` if there is none.
const scenario& find_scenario(std::string_view name);

/// Returns the share of the requests that one core must get for its load to exceed an even share by
/// `extra` times that share.
double hot_share_for(double extra, unsigned cores);

}  // namespace weft::compare
