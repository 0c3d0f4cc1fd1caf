// How the runtime numbers its scheduling groups.
#pragma once

#include <cstdint>

namespace weft::detail {

using group_index = std::uint8_t;

inline constexpr group_index default_index = 0;
inline constexpr group_index background_index = 1;
inline constexpr group_index first_named_index = 2;
inline constexpr group_index most_groups = 16;

}  // namespace weft::detail
