// A static libfmt for systems that have only the shared one, as Debian does, so that a program can
// be linked with -static. It is the system's own fmt, compiled from its headers.
//
// fmt's headers do not say which functions its library holds, and that changes between versions. So
// this file uses each part of the interface, and is compiled without inlining, which leaves a copy
// of every function that those parts need.
#define FMT_HEADER_ONLY
#include <fmt/chrono.h>
#include <fmt/format.h>
#include <fmt/xchar.h>

#include <locale>

void weft_use_all_of_fmt(fmt::string_view format, fmt::format_args arguments, std::FILE* file) {
  fmt::memory_buffer text;
  fmt::vformat_to(std::back_inserter(text), format, arguments);
  fmt::vprint(format, arguments);
  fmt::vprint(file, format, arguments);
  fmt::format_system_error(text, 0, fmt::vformat(format, arguments).c_str());
  fmt::report_system_error(0, fmt::vsystem_error(0, format, arguments).what());
  fmt::print(file, "{}{}", fmt::format(std::locale(), "{:%c}", std::tm()),
             fmt::format(L"{}", 0).size());
}
