// Locks for sections that are short and never suspend.
#pragma once

#include <atomic>
#include <cstddef>

namespace weft::detail {

inline constexpr std::size_t cache_line = 64;

/// Unlocking is a single store, so the next holder may destroy the lock.
class spin_lock {
 public:
  void lock() noexcept {
    if (!try_lock()) [[unlikely]] {
      lock_contended();
    }
  }
  bool try_lock() noexcept { return !held_.exchange(true, std::memory_order_acquire); }
  void unlock() noexcept { held_.store(false, std::memory_order_release); }

 private:
  void lock_contended() noexcept;

  std::atomic<bool> held_{false};
};

/// Guards a core's own state, which other cores touch only if fibers can move. When they cannot,
/// it does nothing.
class optional_lock {
 public:
  explicit optional_lock(bool needed) noexcept : needed_(needed) {}

  void lock() noexcept {
    if (needed_) lock_.lock();
  }
  bool try_lock() noexcept { return !needed_ || lock_.try_lock(); }
  void unlock() noexcept {
    if (needed_) lock_.unlock();
  }

 private:
  spin_lock lock_;
  bool needed_;
};

}  // namespace weft::detail
