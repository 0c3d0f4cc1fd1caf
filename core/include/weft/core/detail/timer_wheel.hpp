// A hierarchical timer wheel: O(1) arm and cancel, never early, for any time_point.
//
// Time is counted in ticks of 8.192 µs, and a tick count is read as digits in base 64. A timer sits
// on the level of the highest digit in which its tick differs from the wheel's, in the slot of that
// digit. When the wheel reaches a slot above level 0, the slot's timers move down. Nine levels span
// the whole clock, so nothing wraps around. Timers fire in the order of their ticks, and within a
// tick in the order in which they were armed.
//
// Not synchronised, except that any thread may ask for `size`.
#pragma once

#include <weft/core/detail/intrusive_list.hpp>
#include <weft/core/detail/relaxed.hpp>
#include <weft/core/time.hpp>

#include <array>
#include <cstdint>

namespace weft::detail {

struct timer_node : list_link {
  std::uint64_t tick = 0;
};

class timer_wheel {
 public:
  static constexpr unsigned tick_shift = 13;
  static constexpr duration resolution{1U << tick_shift};

  /// `timer` must not be armed. A deadline that has passed counts as the wheel's next tick.
  void arm(timer_node& timer, time_point deadline) noexcept;

  /// False if `timer` was not armed.
  bool cancel(timer_node& timer) noexcept;

  /// Takes out the next timer whose deadline is not after `now`. Null if there is none.
  timer_node* pop_due(time_point now) noexcept;

  /// No timer is due before this. It is exact unless the earliest timer was cancelled.
  [[nodiscard]] time_point next_due() const noexcept;

  [[nodiscard]] std::size_t size() const noexcept { return size_; }

 private:
  static constexpr unsigned digit_bits = 6;
  static constexpr unsigned slots_per_level = 1U << digit_bits;
  static constexpr unsigned levels = 9;

  struct slot {
    intrusive_list<timer_node> timers;
    std::uint64_t earliest = 0;  // of all the timers put here since it was last empty
  };

  struct position {
    unsigned level;
    unsigned digit;
  };

  [[nodiscard]] position position_of(std::uint64_t tick) const noexcept;
  [[nodiscard]] position first_occupied() const noexcept;
  void insert(timer_node& timer) noexcept;
  void mark_empty(position where) noexcept;

  std::uint64_t tick_ = 0;
  relaxed<std::size_t> size_;
  std::uint32_t occupied_levels_ = 0;
  std::array<std::uint64_t, levels> occupied_slots_{};
  std::array<std::array<slot, slots_per_level>, levels> slots_;
};

}  // namespace weft::detail
