// Makes text safe to be one line of the log.
#pragma once

#include <string>
#include <string_view>

namespace weft::detail {

/// With control characters in hexadecimal, so that it cannot pass for more than one line.
std::string escaped(std::string_view text);

/// Escapes control characters, adds a line end, and sends it to standard error.
void emit_line(std::string_view text, std::string_view prefix = {}) noexcept;

}  // namespace weft::detail
