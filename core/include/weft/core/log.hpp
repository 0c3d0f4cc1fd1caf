// Logging to standard error that never makes a core wait for the reader.
//
// On a core, a line goes to a buffer that a thread writes out, in order. If 4 MiB are waiting,
// further lines are dropped and counted. `exit`, `abort` and a crash wait for the buffer. On a
// plain thread, a line has been written when the call returns, unless the reader has stopped
// reading.
#pragma once

#include <weft/core/detail/format_text.hpp>

#include <fmt/core.h>

#include <cstdint>

namespace weft::log {

enum class level : std::uint8_t { debug, info, warning, error, off };

/// Sets the lowest level that is logged, for the whole process. The default is `info`.
void set_level(level lowest) noexcept;
bool enabled(level severity) noexcept;

/// Logs one line with the time in UTC, the level, the core and the fiber's name, and the text.
/// Control characters in the text are escaped, so it cannot pass for another line.
void vwrite(level severity, fmt::string_view format, fmt::format_args args);

template <class... Args>
void debug(fmt::format_string<Args...> format, Args&&... args) {
  vwrite(level::debug, detail::format_text(format), fmt::make_format_args(args...));
}

template <class... Args>
void info(fmt::format_string<Args...> format, Args&&... args) {
  vwrite(level::info, detail::format_text(format), fmt::make_format_args(args...));
}

template <class... Args>
void warning(fmt::format_string<Args...> format, Args&&... args) {
  vwrite(level::warning, detail::format_text(format), fmt::make_format_args(args...));
}

template <class... Args>
void error(fmt::format_string<Args...> format, Args&&... args) {
  vwrite(level::error, detail::format_text(format), fmt::make_format_args(args...));
}

}  // namespace weft::log
