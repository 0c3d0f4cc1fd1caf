// Makes text safe to be one line of the log.
#pragma once

#include <string>
#include <string_view>

namespace weft::detail {

/// Returns `text` with control characters in hexadecimal, so that it cannot pass for several lines.
std::string escaped(std::string_view text);

/// Escapes control characters, adds a line end, and sends it to standard error.
void emit_line(std::string_view text, std::string_view prefix = {}) noexcept;

}  // namespace weft::detail
