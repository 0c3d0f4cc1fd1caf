// The processor's rounding direction and its other settings for floating point. They belong to a
// fiber, and pass to the fibers that it spawns and to the work that it hands to other threads.
#pragma once

#include <cstdint>

namespace weft::detail {

#if defined(__x86_64__)

class float_mode {
 public:
  /// Whether Boost.Context's switch saves and restores the mode.
  static constexpr bool kept_by_switch = true;

  static float_mode current() noexcept {
    std::uint32_t sse = 0;
    float_mode mode;
    asm volatile("stmxcsr %0\n\tfnstcw %1" : "=m"(sse), "=m"(mode.x87_));
    mode.sse_ = static_cast<std::uint16_t>(sse);
    return mode;
  }

  void apply() const noexcept {
    // An x87 exception that is on record would trap as soon as this mode unmasks it.
    asm volatile("fnclex");
    apply_to_new_context();
  }

  /// This is quicker, for a context that has no exception on record.
  void apply_to_new_context() const noexcept {
    const std::uint32_t sse = sse_;
    asm volatile("ldmxcsr %0\n\tfldcw %1" : : "m"(sse), "m"(x87_));
  }

  bool operator==(const float_mode& other) const noexcept {
    constexpr int exceptions_seen = 0x3f;  // these bits are status flags, not settings
    return ((sse_ ^ other.sse_) & ~exceptions_seen) == 0 && x87_ == other.x87_;
  }

 private:
  std::uint16_t sse_ = 0;
  std::uint16_t x87_ = 0;
};

#elif defined(__aarch64__)

class float_mode {
 public:
  static constexpr bool kept_by_switch = false;

  static float_mode current() noexcept {
    std::uint64_t control = 0;
    asm volatile("mrs %0, fpcr" : "=r"(control));
    float_mode mode;
    mode.control_ = static_cast<std::uint32_t>(control);
    return mode;
  }

  void apply() const noexcept {
    // Writing the register is slow, and reading it is not.
    if (current() != *this) asm volatile("msr fpcr, %0" : : "r"(std::uint64_t{control_}));
  }

  void apply_to_new_context() const noexcept { apply(); }

  bool operator==(const float_mode& other) const noexcept = default;

 private:
  std::uint32_t control_ = 0;
};

#else
#error "weft runs on x86-64 and aarch64"
#endif

}  // namespace weft::detail
