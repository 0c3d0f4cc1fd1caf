// The Range header.
#pragma once

#include "net/src/http/text.hpp"

#include <cstdint>
#include <optional>
#include <string_view>

namespace weft::http::detail {

struct byte_range {
  std::uint64_t first = 0;
  std::uint64_t size = 0;
};

/// The part of a body of `total` bytes that `header` asks for. Its size is 0 if none of it exists.
/// The result is empty for a header that is malformed or has several ranges, which a server may
/// ignore.
inline std::optional<byte_range> range_in(std::string_view header, std::uint64_t total) noexcept {
  if (!same_ignoring_case(cut(header, '='), "bytes") || header.find('-') == std::string_view::npos)
    return std::nullopt;
  const std::string_view from = trimmed(cut(header, '-'));
  const std::string_view to = trimmed(header);
  const auto first = whole_number<std::uint64_t>(from);
  const auto last = whole_number<std::uint64_t>(to);
  if (from.empty() && last)
    return byte_range{total - std::min(*last, total), std::min(*last, total)};
  if (!first || (!to.empty() && (!last || *last < *first))) return std::nullopt;
  if (*first >= total) return byte_range{};
  return byte_range{*first, std::min(last.value_or(total), total - 1) - *first + 1};
}

}  // namespace weft::http::detail
