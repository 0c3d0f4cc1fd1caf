// A row of the benchmark: some arms that do the same work, and what their figures should satisfy.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace weft::bench {

class workbench;

/// One measurement. A figure's name says its unit.
using figures = std::map<std::string, double>;

/// An arm cannot run here, as when its program is not installed. That is not a failure.
class unavailable : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The exit status by which a measuring program says the same.
inline constexpr int unavailable_status = 77;

/// Measures once, or throws.
using measurement = std::function<figures(workbench&)>;

struct arm {
  std::string name;
  measurement measure;
};

struct term {
  std::string arm;
  std::string figure;
};

enum class relation : std::uint8_t {
  at_least,
  at_most,
  below,
  always_at_most,  ///< In every repeat. The others judge the median.
};

struct target {
  bench::relation relation = relation::at_most;
  double bound = 0;
};

/// A figure, or the ratio of two. Without a target it is only shown.
struct comparison {
  term value;
  std::optional<term> divisor{};
  std::optional<bench::target> target{};
};

constexpr target at_least(double bound) {
  return {relation::at_least, bound};
}

constexpr target at_most(double bound) {
  return {relation::at_most, bound};
}

/// One arm's figure over another's.
inline comparison ratio(const char* figure, const char* over, const char* under,
                        std::optional<target> goal = {}) {
  return {{over, figure}, term{under, figure}, goal};
}

struct row {
  std::string name;
  std::string title;
  std::vector<arm> arms;
  std::vector<comparison> comparisons;
  /// For figures that do not depend on timing.
  bool once = false;
};

/// In the order in which they run.
std::vector<row> all_rows();

}  // namespace weft::bench
