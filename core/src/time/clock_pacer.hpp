// Says when the clock is worth reading again, from the processor's cycle counter, which takes a
// fraction of the time to read.
#pragma once

#include <cstdint>

namespace weft::detail {

class clock_pacer {
 public:
  /// With `always`, `is_due` is always true, which a virtual clock needs.
  explicit clock_pacer(bool always) noexcept : period_(always ? 0 : cycles_in_a_period()) {}

  /// True if a few microseconds have passed since it last returned true.
  [[nodiscard]] bool is_due() noexcept {
    const std::uint64_t now = cycles();
    if (now - last_ < period_) return false;
    last_ = now;
    return true;
  }

  /// Makes the next `is_due` return true.
  void expire() noexcept { last_ = 0; }

 private:
#if defined(__x86_64__)
  static std::uint64_t cycles() noexcept { return __builtin_ia32_rdtsc(); }

  /// The counter's rate is hard to learn, and need not be known: this is 2 to 8 µs at 4 to 1 GHz.
  static std::uint64_t cycles_in_a_period() noexcept { return 8192; }
#else
  static std::uint64_t cycles() noexcept {
    std::uint64_t count = 0;
    asm volatile("mrs %0, cntvct_el0" : "=r"(count));
    return count;
  }

  static std::uint64_t cycles_in_a_period() noexcept {
    std::uint64_t each_second = 0;
    asm volatile("mrs %0, cntfrq_el0" : "=r"(each_second));
    return each_second / 300'000;
  }
#endif

  std::uint64_t period_;
  std::uint64_t last_ = 0;
};

}  // namespace weft::detail
