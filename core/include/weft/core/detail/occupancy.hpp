// A limit on how many may be inside something at once.
#pragma once

#include <weft/core/detail/relaxed.hpp>
#include <weft/core/detail/waiter_list.hpp>
#include <weft/core/result.hpp>

#include <cstddef>

namespace weft::detail {

/// Any thread may call the members that do not wait. A limit of 0 means none.
class occupancy {
 public:
  explicit occupancy(std::size_t most = 0) noexcept : most_(most) {}

  [[nodiscard]] bool is_limited() const noexcept { return most_ != 0; }
  void set_limit(std::size_t most) noexcept;

  /// Waits for a place, behind those who came before. `is_inside` says that the caller has one
  /// already, and wants another. If all who are inside wait like that, none would ever leave, so
  /// one is let in beyond the limit. So is the caller once `urgent` is set and it has been
  /// interrupted.
  result<void> enter(const char* operation, bool is_inside,
                     const std::atomic<bool>* urgent = nullptr) noexcept;

  void leave() noexcept;

 private:
  [[nodiscard]] bool has_room() const noexcept;
  void admit_first(wake_guard& held) noexcept;
  void admit_waiters(wake_guard& held) noexcept;

  spin_lock lock_;  // guards all fields
  relaxed<std::size_t> most_;
  std::size_t inside_ = 0;
  std::size_t inside_waiting_ = 0;
  waiter_list waiters_;  // A waiter's `amount` is 1 if it is inside.
};

}  // namespace weft::detail
