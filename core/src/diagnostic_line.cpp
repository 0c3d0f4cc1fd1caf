#include "diagnostic_line.hpp"

#include <weft/core/detail/scheduler.hpp>

#include <fmt/format.h>

#include <cstdio>

namespace weft::detail {
namespace {

void emit(std::string_view text, const scheduler* through) noexcept {
  const std::string line = escaped(text) + '\n';
  if (through != nullptr) {
    through->host().write_log(line);
  } else {
    static_cast<void>(std::fwrite(line.data(), 1, line.size(), stderr));
  }
}

}  // namespace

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

void emit_line(std::string_view text) noexcept {
  emit(text, scheduler::current());
}

void emit_last_line(std::string_view text) noexcept {
  if (const scheduler* here = scheduler::current()) here->host().flush_log();
  emit(text, nullptr);
}

}  // namespace weft::detail
