// An atomic value with one writer at a time, which diagnostics may read from any thread. Its
// accesses are relaxed, so they order nothing and cost no more than those of a plain variable.
#pragma once

#include <atomic>

namespace weft::detail {

template <class T>
class relaxed {
 public:
  relaxed(T value = {}) noexcept : value_(value) {}

  relaxed& operator=(T value) noexcept {
    value_.store(value, std::memory_order_relaxed);
    return *this;
  }
  void operator+=(T amount) noexcept { *this = get() + amount; }

  [[nodiscard]] T get() const noexcept { return value_.load(std::memory_order_relaxed); }
  operator T() const noexcept { return get(); }
  T operator->() const noexcept { return get(); }

 private:
  std::atomic<T> value_;
};

}  // namespace weft::detail
