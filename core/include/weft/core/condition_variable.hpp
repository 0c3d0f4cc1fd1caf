// Waiting for a condition that a `weft::mutex` guards.
#pragma once

#include <weft/core/detail/waiter_list.hpp>
#include <weft/core/mutex.hpp>
#include <weft/core/result.hpp>

#include <concepts>
#include <mutex>

namespace weft {

/// A wait holds the mutex again when it returns, even if it fails. A failed wait has not consumed a
/// notification. Any thread may notify.
class condition_variable {
 public:
  result<void> wait(std::unique_lock<mutex>& held);

  template <std::predicate F>
  result<void> wait(std::unique_lock<mutex>& held, F condition) {
    while (!condition()) {
      if (const auto woken = wait(held); !woken) return woken;
    }
    return {};
  }

  void notify_one() noexcept;
  void notify_all() noexcept;

 private:
  detail::spin_lock lock_;
  detail::waiter_list waiters_;
};

}  // namespace weft
