#include "core/src/observe/diagnostic_line.hpp"

#include "core/src/observe/standard_error.hpp"

#include <fmt/format.h>

namespace weft::detail {

std::string escaped(std::string_view text) {
  std::string safe;
  safe.reserve(text.size() + 1);
  for (const char each : text) {
    if (const auto byte = static_cast<unsigned char>(each); byte < ' ' || byte == 0x7f) {
      safe += fmt::format("\\x{:02x}", byte);
    } else {
      safe += each;
    }
  }
  return safe;
}

void emit_line(std::string_view text, std::string_view prefix) noexcept {
  try {
    write_to_standard_error(escaped(text).insert(0, prefix) + '\n');
  } catch (const std::bad_alloc&) {
    write_to_standard_error("weft: a line was not logged, for want of memory\n");
  }
}

}  // namespace weft::detail
