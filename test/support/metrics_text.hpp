// Reading Prometheus's text format.
#pragma once

#include <fmt/core.h>

#include <cmath>
#include <string>

namespace weft::test {

/// The value of the line for `series`. It is not a number if there is no such line.
inline double sample_in(const std::string& text, const std::string& series) {
  const std::size_t at = text.find(fmt::format("\n{} ", series));
  return at == std::string::npos ? std::nan("")
                                 : std::stod(text.substr(at + series.size() + 2, 30));
}

}  // namespace weft::test
