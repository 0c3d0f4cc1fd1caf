// The patterns of SCAN, KEYS and CONFIG GET.
#pragma once

#include <string_view>

namespace weft::kv {

/// As in Redis: `*`, `?`, sets such as `[a-c]` and `[^x]`, and `\` before a character that stands
/// for itself. fnmatch(3) would not do, since keys may hold any byte.
bool matches_glob(std::string_view pattern, std::string_view text) noexcept;

}  // namespace weft::kv
