// Locks that suspend the fiber and not the core. They may be held across suspensions and moves, are
// granted first come, first served, and work with std::lock_guard, std::unique_lock and
// std::shared_lock. They are not recursive.
//
// `lock` throws `std::system_error` if the fiber is cancelled or its deadline passes, since a guard
// that might hold nothing is too easy to overlook. `acquire` returns that failure instead. A
// destructor that locks needs a `shield` first.
//
// A background fiber that holds one runs in the default group while a foreground fiber waits for
// it.
#pragma once

#include <weft/core/result.hpp>
#include <weft/core/semaphore.hpp>

#include <cstddef>

namespace weft {
namespace detail {

/// Implements a lock as units of a semaphore, which are held without a `permit` object.
class lock_units {
 public:
  explicit lock_units(std::size_t total) noexcept : units_(total), total_(total) {}

  result<void> take(const char* operation, std::size_t count) noexcept;
  bool try_take(std::size_t count) noexcept;
  void give(std::size_t count) noexcept { units_.unlock(count, total_); }

 private:
  semaphore units_;
  std::size_t total_;
};

}  // namespace detail

class mutex {
 public:
  void lock() { units_.take("mutex::lock()", 1).value(); }
  result<void> acquire() noexcept { return units_.take("mutex::acquire()", 1); }
  [[nodiscard]] bool try_lock() noexcept { return units_.try_take(1); }
  void unlock() noexcept { units_.give(1); }

 private:
  detail::lock_units units_{1};
};

/// A waiting writer holds up the readers that come after it, so neither side starves.
class shared_mutex {
 public:
  void lock() { units_.take("shared_mutex::lock()", all).value(); }
  result<void> acquire() noexcept { return units_.take("shared_mutex::acquire()", all); }
  [[nodiscard]] bool try_lock() noexcept { return units_.try_take(all); }
  void unlock() noexcept { units_.give(all); }

  void lock_shared() { units_.take("shared_mutex::lock_shared()", 1).value(); }
  result<void> acquire_shared() noexcept {
    return units_.take("shared_mutex::acquire_shared()", 1);
  }
  [[nodiscard]] bool try_lock_shared() noexcept { return units_.try_take(1); }
  void unlock_shared() noexcept { units_.give(1); }

 private:
  static constexpr std::size_t all = std::size_t{1} << 30;

  detail::lock_units units_{all};
};

}  // namespace weft
