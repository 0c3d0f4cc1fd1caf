#include "diagnostic_line.hpp"

#include <weft/core/detail/scheduler.hpp>

#include <fmt/format.h>

#include <cstdio>

namespace weft::detail {
namespace {

void emit(std::string_view text, const scheduler* through) noexcept {
  fmt::memory_buffer line;
  for (const char each : text) {
    if (const auto byte = static_cast<unsigned char>(each); byte < ' ' || byte == 0x7f) {
      fmt::format_to(std::back_inserter(line), "\\x{:02x}", byte);
    } else {
      line.push_back(each);
    }
  }
  line.push_back('\n');
  if (through != nullptr) {
    through->host().write_log({line.data(), line.size()});
  } else {
    static_cast<void>(std::fwrite(line.data(), 1, line.size(), stderr));
  }
}

}  // namespace

void emit_line(std::string_view text) noexcept {
  emit(text, scheduler::current());
}

void emit_last_line(std::string_view text) noexcept {
  if (const scheduler* here = scheduler::current()) here->host().flush_log();
  emit(text, nullptr);
}

}  // namespace weft::detail
