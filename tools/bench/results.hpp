// What the arms of a row measured, and how that stands against its targets.
#pragma once

#include "row.hpp"

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace weft::bench {

enum class arm_state : std::uint8_t { measured, skipped, failed };

struct arm_result {
  std::string name;
  arm_state state = arm_state::measured;
  /// Why it was skipped, or how it failed.
  std::string message{};
  /// One for each repeat. Empty unless it was measured in all of them.
  std::vector<figures> samples{};

  /// One figure, by repeat.
  [[nodiscard]] std::vector<double> series(const std::string& figure) const;
};

enum class verdict : std::uint8_t { met, missed, no_target, not_measured };

struct comparison_result {
  comparison asked;
  /// By repeat.
  std::vector<double> values;
  bench::verdict verdict = verdict::not_measured;
};

struct row_result {
  std::string name;
  std::string title;
  std::vector<arm_result> arms;
  std::vector<comparison_result> comparisons;
};

/// A ratio is taken within each repeat, so that a slow spell of the machine cancels out.
comparison_result judge(const comparison& asked, const std::vector<arm_result>& arms);

std::string_view to_string(arm_state state) noexcept;
std::string_view to_string(verdict outcome) noexcept;
std::string_view to_string(relation kind) noexcept;

}  // namespace weft::bench
