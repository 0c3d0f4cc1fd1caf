// The value of the Date header.
#pragma once

#include <array>
#include <string_view>

namespace weft::http::detail {

struct date_text {
  [[nodiscard]] std::string_view view() const noexcept { return {letters.data(), letters.size()}; }

  std::array<char, sizeof "Thu, 01 Jan 1970 00:00:00 GMT" - 1> letters{};
};

/// In a simulation, it is the virtual time. Each thread formats it once in a second.
date_text present_date();

}  // namespace weft::http::detail
