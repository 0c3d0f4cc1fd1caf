// A flag that fibers can wait for.
#pragma once

#include <weft/core/detail/waiter_list.hpp>
#include <weft/core/result.hpp>

namespace weft {
namespace detail {
class event_case;
}

/// Stays set until it is reset. Members that do not wait may be called from any thread.
class event {
 public:
  /// Wakes every waiter, even if the event is reset before they run.
  void set() noexcept;
  void reset() noexcept;
  [[nodiscard]] bool is_set() const noexcept;

  result<void> wait() noexcept;

 private:
  friend class detail::event_case;

  mutable detail::spin_lock lock_;
  bool set_ = false;
  detail::waiter_list waiters_;
};

}  // namespace weft
