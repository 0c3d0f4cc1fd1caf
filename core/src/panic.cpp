#include <weft/core/detail/panic.hpp>

#include <weft/core/detail/standard_error.hpp>
#include "diagnostic_line.hpp"

#include <fmt/core.h>

#include <cstdlib>
#include <system_error>

namespace weft::detail {

void report(std::string_view message) noexcept {
  emit_line(fmt::format("weft: {}", message));
}

void panic(std::string_view message) noexcept {
  write_last_words(fmt::format("weft: {}\n", escaped(message)));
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
  report(fmt::format("unhandled exception in {}: {}", source, describe(error)));
}

}  // namespace weft::detail
