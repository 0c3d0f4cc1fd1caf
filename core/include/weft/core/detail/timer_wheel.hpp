// A hierarchical timer wheel. Arming and cancelling are O(1), a timer never fires early, and any
// time_point can be a deadline.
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
#include <bit>
#include <cstddef>
#include <cstdint>

namespace weft::detail {

struct timer_node : list_link {
  std::uint64_t tick = 0;
  unsigned place = 0;  ///< The index of its slot.
};

/// A timer that calls a function in its core's loop. Only the holder of that core's lease
/// may touch it.
struct callback_timer : timer_node {
  void (*expire)(void* target) noexcept = nullptr;
  void* target = nullptr;
};

class timer_wheel {
 public:
  static constexpr unsigned tick_shift = 13;
  static constexpr duration resolution{1U << tick_shift};

  /// `timer` must not be armed. A deadline that has passed counts as the wheel's next tick.
  void arm(timer_node& timer, time_point deadline) noexcept {
    const std::uint64_t rounded_up =
        (nanoseconds_of(deadline) + (1U << tick_shift) - 1) >> tick_shift;
    timer.tick = rounded_up > tick_ ? rounded_up : tick_ + 1;
    insert(timer);
    size_ += 1;
  }

  /// False if `timer` was not armed.
  bool cancel(timer_node& timer) noexcept {
    if (!timer.linked()) return false;
    timer.unlink();
    size_ = size_ - 1;
    if (slots_[timer.place].timers.empty()) mark_empty(timer.place);
    return true;
  }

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
    std::uint64_t earliest = 0;  // the earliest tick put in this slot since it was last empty
  };

  static std::uint64_t nanoseconds_of(time_point time) noexcept {
    return time < time_point() ? 0 : static_cast<std::uint64_t>(time.time_since_epoch().count());
  }

  void insert(timer_node& timer) noexcept {
    const auto level =
        static_cast<unsigned>(std::bit_width((timer.tick ^ tick_) | 1U) - 1) / digit_bits;
    const auto digit = static_cast<unsigned>(timer.tick >> (level * digit_bits)) % slots_per_level;
    timer.place = level * slots_per_level + digit;
    slot& into = slots_[timer.place];
    if (into.timers.empty()) {
      into.earliest = timer.tick;
      occupied_slots_[level] |= std::uint64_t{1} << digit;
      occupied_levels_ |= 1U << level;
    } else if (timer.tick < into.earliest) {
      into.earliest = timer.tick;
    }
    into.timers.push_back(timer);
  }

  void mark_empty(unsigned place) noexcept {
    const unsigned level = place / slots_per_level;
    occupied_slots_[level] &= ~(std::uint64_t{1} << place % slots_per_level);
    if (occupied_slots_[level] == 0) occupied_levels_ &= ~(1U << level);
  }

  [[nodiscard]] unsigned first_occupied() const noexcept;

  std::uint64_t tick_ = 0;
  relaxed<std::size_t> size_;
  std::uint32_t occupied_levels_ = 0;
  std::array<std::uint64_t, levels> occupied_slots_{};
  std::array<slot, std::size_t{levels} * slots_per_level> slots_;
};

}  // namespace weft::detail
