#include <weft/core/detail/panic.hpp>

#include "core/src/observe/diagnostic_line.hpp"
#include "core/src/observe/standard_error.hpp"
#include "core/src/observe/symbols.hpp"

#include <fmt/core.h>

#include <cstdlib>
#include <system_error>
#include <thread>

namespace weft::detail {
namespace {

/// The unwinder's set-up and the reading of names are done on another thread, since they take more
/// stack than a small fiber has.
[[gnu::always_inline]] inline void write_backtrace() noexcept {
  try {
    std::thread(backtrace::prepare).join();
    backtrace trace;
    trace.take();
    std::thread([&trace] {
      try {
        write_last_words(symbols().describe(trace.calls(1)));
      } catch (const std::bad_alloc&) {
      }
    }).join();
  } catch (const std::exception&) {
    // The message has been written already, and the backtrace is optional.
  }
}

}  // namespace

void report(std::string_view message) noexcept {
  emit_line(message, "weft: ");
}

[[gnu::noinline]] void panic(std::string_view message) noexcept {
  write_last_words(fmt::format("weft: {}\n", escaped(message)));
  write_backtrace();
  std::abort();
}

std::string describe(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const std::exception& thrown) {
    return thrown.what();
  } catch (...) {
    return "an exception that is not a std::exception";
  }
}

bool is_cancellation(const std::exception_ptr& error) noexcept {
  try {
    std::rethrow_exception(error);
  } catch (const std::system_error& thrown) {
    return thrown.code() == std::errc::operation_canceled;
  } catch (...) {
    return false;
  }
}

void report_unobserved(std::string_view source, const std::exception_ptr& error) noexcept {
  if (is_cancellation(error)) return;
  try {
    report(fmt::format("unhandled exception in {}: {}", source, describe(error)));
  } catch (const std::bad_alloc&) {
    report("an exception was not handled, and there is no memory to describe it");
  }
}

}  // namespace weft::detail
