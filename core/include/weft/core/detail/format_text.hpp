// The text of a format string that fmt has checked.
#pragma once

#include <fmt/core.h>

namespace weft::detail {

/// Uses `get()` where it exists. fmt 9 has only the implicit conversion, which fmt 12 deprecates.
template <class Format>
fmt::string_view format_text(const Format& format) noexcept {
  if constexpr (requires { format.get(); }) {
    return format.get();
  } else {
    return format;
  }
}

}  // namespace weft::detail
