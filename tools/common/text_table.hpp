// Aligned columns for the terminal.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace weft::tools {

using table_rows = std::vector<std::vector<std::string>>;

/// Returns one indented line for each row. The first `left_aligned` columns are aligned left, and
/// the rest right. Rows may differ in length.
std::string text_table(const table_rows& rows, std::size_t left_aligned = 1);

}  // namespace weft::tools
