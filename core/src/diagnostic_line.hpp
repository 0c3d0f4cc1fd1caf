// The way to standard error for the log and for the runtime's own reports.
#pragma once

#include <string>
#include <string_view>

namespace weft::detail {

/// With control characters in hexadecimal, so that it cannot pass for more than one line.
std::string escaped(std::string_view text);

/// Escapes control characters and adds a line end. On a core the host takes the line, and the
/// caller does not wait for it to be written.
void emit_line(std::string_view text) noexcept;

/// The same, but written before it returns, after the lines that the host still holds.
void emit_last_line(std::string_view text) noexcept;

}  // namespace weft::detail
