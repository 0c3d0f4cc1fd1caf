// Numbers, times and lists as a reader would write them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace weft::compare {

/// Joins `items` with `between`. The join functions of fmt and Boost both draw false warnings from
/// GCC 12.
std::string joined(const std::vector<std::string>& items, std::string_view between);

/// Lists the items as in a sentence: "a", "a and b", or "a, b and c".
std::string listed(const std::vector<std::string>& items);

/// Formats a time with a fitting unit, such as "640 µs" or "4.6 ms".
std::string spell_time(double microseconds);

/// Formats a number with three significant digits, or with all the digits of its whole part if
/// those are more. Commas separate the thousands.
std::string spell_number(double value);

}  // namespace weft::compare
