#include <weft/core/detail/timer_wheel.hpp>

#include <algorithm>
#include <bit>

namespace weft::detail {
namespace {

std::uint64_t nanoseconds_of(time_point time) noexcept {
  return static_cast<std::uint64_t>(std::max<duration::rep>(time.time_since_epoch().count(), 0));
}

}  // namespace

timer_wheel::position timer_wheel::position_of(std::uint64_t tick) const noexcept {
  const auto level = static_cast<unsigned>(std::bit_width((tick ^ tick_) | 1U) - 1) / digit_bits;
  return {level, static_cast<unsigned>(tick >> (level * digit_bits)) % slots_per_level};
}

timer_wheel::position timer_wheel::first_occupied() const noexcept {
  const auto level = static_cast<unsigned>(std::countr_zero(occupied_levels_));
  return {level, static_cast<unsigned>(std::countr_zero(occupied_slots_[level]))};
}

void timer_wheel::insert(timer_node& timer) noexcept {
  const auto [level, digit] = position_of(timer.tick);
  slot& into = slots_[level][digit];
  into.earliest = into.timers.empty() ? timer.tick : std::min(into.earliest, timer.tick);
  into.timers.push_back(timer);
  occupied_slots_[level] |= std::uint64_t{1} << digit;
  occupied_levels_ |= 1U << level;
}

void timer_wheel::mark_empty(position where) noexcept {
  occupied_slots_[where.level] &= ~(std::uint64_t{1} << where.digit);
  if (occupied_slots_[where.level] == 0) occupied_levels_ &= ~(1U << where.level);
}

void timer_wheel::arm(timer_node& timer, time_point deadline) noexcept {
  const std::uint64_t rounded_up =
      (nanoseconds_of(deadline) + (1U << tick_shift) - 1) >> tick_shift;
  timer.tick = std::max(rounded_up, tick_ + 1);
  insert(timer);
  size_ += 1;
}

bool timer_wheel::cancel(timer_node& timer) noexcept {
  if (!timer.linked()) return false;
  timer.unlink();
  size_ = size_ - 1;
  const position where = position_of(timer.tick);
  if (slots_[where.level][where.digit].timers.empty()) mark_empty(where);
  return true;
}

timer_node* timer_wheel::pop_due(time_point now) noexcept {
  const std::uint64_t present = nanoseconds_of(now) >> tick_shift;
  while (occupied_levels_ != 0) {
    const position where = first_occupied();
    slot& first = slots_[where.level][where.digit];
    const unsigned below = where.level * digit_bits;
    const std::uint64_t slot_start = first.earliest >> below << below;
    if (slot_start > present) break;

    tick_ = slot_start;
    if (where.level == 0) {
      timer_node* due = first.timers.front();
      cancel(*due);
      return due;
    }
    mark_empty(where);
    while (timer_node* timer = first.timers.pop_front()) insert(*timer);
  }
  // No occupied slot starts by `present`, so every timer keeps its position.
  tick_ = std::max(tick_, present);
  return nullptr;
}

time_point timer_wheel::next_due() const noexcept {
  if (occupied_levels_ == 0) return never;
  const auto [level, digit] = first_occupied();
  const std::uint64_t tick = slots_[level][digit].earliest;
  if (tick > nanoseconds_of(never) >> tick_shift) return never;
  return time_point(duration(tick << tick_shift));
}

}  // namespace weft::detail
