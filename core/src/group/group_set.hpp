// A set of scheduling groups, as one bit for each.
#pragma once

#include <weft/core/detail/group_index.hpp>

#include <bit>

namespace weft::detail {

using group_set = unsigned;

constexpr group_set only(group_index group) noexcept {
  return 1U << group;
}

/// All groups but the background one are the foreground.
inline constexpr group_set foreground_groups = ~only(background_index);
inline constexpr group_set named_groups = foreground_groups & ~only(default_index);

void for_each_group(group_set groups, const auto& visit) {
  for (; groups != 0; groups &= groups - 1)
    visit(static_cast<group_index>(std::countr_zero(groups)));
}

}  // namespace weft::detail
