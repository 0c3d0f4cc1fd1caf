// Reads the values of options as people type them. Each function throws `std::invalid_argument`
// with what it expected.
#pragma once

#include <weft/core/time.hpp>

#include <string>
#include <string_view>
#include <vector>

namespace weft::compare {

double number_from(std::string_view text, double lowest, double highest);

/// Also takes "10k" for ten thousand and "2M" for two million.
double count_from(std::string_view text, double lowest, double highest);

/// Takes a time with its unit.
duration time_from(std::string_view text, duration lowest,
                   duration highest = std::chrono::minutes(10));

std::vector<std::string> split_at(std::string_view text, const char* separators);

/// Whether `text` is `word`, in any letter case and with any spaces around it.
bool says(std::string_view text, const char* word);

}  // namespace weft::compare
