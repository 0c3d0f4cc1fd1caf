#include "compare/report/spelling.hpp"

#include <fmt/format.h>

#include <cmath>

namespace weft::compare {

std::string joined(const std::vector<std::string>& items, std::string_view between) {
  std::string text;
  for (const std::string& each : items)
    text.append(&each == items.data() ? "" : between).append(each);
  return text;
}

std::string listed(const std::vector<std::string>& items) {
  if (items.size() < 2) return items.empty() ? "" : items[0];
  return fmt::format("{} and {}", joined(std::vector(items.begin(), items.end() - 1), ", "),
                     items.back());
}

std::string spell_time(double microseconds) {
  if (microseconds < 999.5) return spell_number(microseconds) + " µs";
  if (microseconds < 999'500) return spell_number(microseconds / 1e3) + " ms";
  return spell_number(microseconds / 1e6) + " s";
}

std::string spell_number(double value) {
  if (std::abs(value) < 0.0005) return "0";
  if (std::abs(value) < 99.95) return fmt::format("{:.3g}", value);
  std::string digits = fmt::format("{:.0f}", value);
  for (std::size_t at = digits.size(); at > (value < 0 ? 4U : 3U);) digits.insert(at -= 3, 1, ',');
  return digits;
}

}  // namespace weft::compare
