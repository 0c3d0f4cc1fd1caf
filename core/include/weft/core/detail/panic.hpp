// The runtime's own messages on standard error.
#pragma once

#include <exception>
#include <string>
#include <string_view>

namespace weft::detail {

/// Prints one line and a backtrace, and aborts. For misuse and broken invariants, in release builds
/// too.
[[noreturn]] void panic(std::string_view message) noexcept;

/// Prints one line. On a core, it returns without waiting for the line to be written.
void report(std::string_view message) noexcept;

/// Reports an exception that nobody will see, unless it only says that `source` was cancelled.
void report_unobserved(std::string_view source, const std::exception_ptr& error) noexcept;

/// The exception's message.
std::string describe(const std::exception_ptr& error);

/// Whether this is what `result::value()` throws after a cancellation.
bool is_cancellation(const std::exception_ptr& error) noexcept;

}  // namespace weft::detail
