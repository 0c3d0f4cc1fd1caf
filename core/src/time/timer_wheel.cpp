#include <weft/core/detail/timer_wheel.hpp>

#include <algorithm>
#include <bit>

namespace weft::detail {

unsigned timer_wheel::first_occupied() const noexcept {
  const auto level = static_cast<unsigned>(std::countr_zero(occupied_levels_));
  return level * slots_per_level + static_cast<unsigned>(std::countr_zero(occupied_slots_[level]));
}

timer_node* timer_wheel::pop_due(time_point now) noexcept {
  const std::uint64_t present = nanoseconds_of(now) >> tick_shift;
  while (occupied_levels_ != 0) {
    const unsigned place = first_occupied();
    slot& first = slots_[place];
    const unsigned below = place / slots_per_level * digit_bits;
    const std::uint64_t slot_start = first.earliest >> below << below;
    if (slot_start > present) break;

    tick_ = slot_start;
    if (below == 0) {
      timer_node* due = first.timers.front();
      cancel(*due);
      return due;
    }
    mark_empty(place);
    while (timer_node* timer = first.timers.pop_front()) insert(*timer);
  }
  // No occupied slot starts by `present`, so every timer keeps its position.
  tick_ = std::max(tick_, present);
  return nullptr;
}

time_point timer_wheel::next_due() const noexcept {
  if (occupied_levels_ == 0) return never;
  const std::uint64_t tick = slots_[first_occupied()].earliest;
  if (tick > nanoseconds_of(never) >> tick_shift) return never;
  return time_point(duration(tick << tick_shift));
}

}  // namespace weft::detail
