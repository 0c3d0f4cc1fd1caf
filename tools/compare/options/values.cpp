#include "compare/options/values.hpp"

#include <fmt/format.h>
#include <boost/algorithm/string.hpp>

#include <array>
#include <charconv>
#include <cmath>
#include <optional>
#include <stdexcept>

namespace weft::compare {
namespace {

/// Takes a number off the front of `text`.
std::optional<double> take_number(std::string& text) {
  boost::trim(text);
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || std::isnan(value)) return std::nullopt;
  text = boost::trim_copy(text.substr(static_cast<std::size_t>(end - text.data())));
  return value;
}

}  // namespace

double number_from(std::string_view text, double lowest, double highest) {
  std::string rest(text);
  const auto value = take_number(rest);
  if (!value || !rest.empty() || *value < lowest || *value > highest) {
    throw std::invalid_argument(fmt::format("a number from {} to {}", lowest, highest));
  }
  return *value;
}

double count_from(std::string_view text, double lowest, double highest) {
  constexpr std::array<std::pair<const char*, double>, 3> multiples{
      {{"", 1}, {"k", 1e3}, {"m", 1e6}}};
  std::string suffix(text);
  const auto value = take_number(suffix);
  for (const auto& [name, factor] : multiples) {
    if (value && says(suffix, name) && *value * factor >= lowest && *value * factor <= highest)
      return *value * factor;
  }
  throw std::invalid_argument(
      fmt::format("a number from {} to {}, like 2500 or 10k", lowest, highest));
}

duration time_from(std::string_view text, duration lowest, duration highest) {
  constexpr std::array<std::pair<const char*, double>, 9> units{{{"ns", 1},
                                                                 {"us", 1e3},
                                                                 {"µs", 1e3},
                                                                 {"μs", 1e3},
                                                                 {"ms", 1e6},
                                                                 {"s", 1e9},
                                                                 {"m", 60e9},
                                                                 {"min", 60e9},
                                                                 {"h", 3600e9}}};
  std::string unit(text);
  const auto value = take_number(unit);
  for (const auto& [name, nanoseconds] : units) {
    if (!value || (!boost::iequals(unit, name) && (!unit.empty() || *value != 0))) continue;
    const std::chrono::duration<double, std::nano> length(*value * nanoseconds);
    if (length >= lowest && length <= highest) return duration(std::llround(length.count()));
  }
  throw std::invalid_argument(
      fmt::format("a time with its unit, like 500us, 2ms or 5m, {}at most {}m",
                  lowest > duration() ? "above zero and " : "", highest / std::chrono::minutes(1)));
}

std::vector<std::string> split_at(std::string_view text, const char* separators) {
  std::vector<std::string> parts;
  return boost::split(parts, std::string(text), boost::is_any_of(separators));
}

bool says(std::string_view text, const char* word) {
  return boost::iequals(boost::trim_copy(std::string(text)), word);
}

}  // namespace weft::compare
