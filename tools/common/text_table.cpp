#include "text_table.hpp"

#include <algorithm>

namespace weft::tools {
namespace {

/// Counts UTF-8 characters and not bytes, so that "µs" is two wide.
std::size_t printed_width(const std::string& cell) {
  const auto starts_character = [](unsigned char byte) { return (byte & 0xc0) != 0x80; };
  return static_cast<std::size_t>(std::ranges::count_if(cell, starts_character));
}

}  // namespace

std::string text_table(const table_rows& rows, std::size_t left_aligned) {
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t column = 0; column < row.size(); ++column) {
      widths[column] = std::max(widths[column], printed_width(row[column]));
    }
  }
  std::string text;
  for (const auto& row : rows) {
    std::string line;
    for (std::size_t column = 0; column < row.size(); ++column) {
      const std::string padding(widths[column] - printed_width(row[column]), ' ');
      line += "  ";
      line += column < left_aligned ? row[column] + padding : padding + row[column];
    }
    line.erase(line.find_last_not_of(' ') + 1);
    text += line + '\n';
  }
  return text;
}

}  // namespace weft::tools
