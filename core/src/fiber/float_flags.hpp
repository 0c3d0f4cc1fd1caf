// The floating-point exception flags that Boost.Context's switch does not save and restore. On
// x86-64 these are the flags of the x87 unit, which computes with `long double`.
#pragma once

#include <array>
#include <cstdint>

namespace weft::detail::float_flags {

#if defined(__x86_64__)

inline constexpr std::uint32_t exceptions = 0x3f;

inline std::uint32_t current() noexcept {
  std::uint16_t status = 0;
  asm volatile("fnstsw %0" : "=a"(status));
  return status & exceptions;
}

[[gnu::cold, gnu::noinline]] inline void set(std::uint32_t flags) noexcept {
  asm volatile("fnclex");
  if (flags == 0) return;
  // The status word can only be written as a part of the whole environment.
  std::array<std::uint32_t, 7> environment{};
  asm volatile("fnstenv %0" : "=m"(environment));
  environment[1] |= flags;
  asm volatile("fldenv %0" : : "m"(environment));
}

#else

inline std::uint32_t current() noexcept {
  std::uint64_t status = 0;
  asm volatile("mrs %0, fpsr" : "=r"(status));
  return static_cast<std::uint32_t>(status);
}

inline void set(std::uint32_t flags) noexcept {
  asm volatile("msr fpsr, %0" : : "r"(std::uint64_t{flags}));
}

#endif

}  // namespace weft::detail::float_flags
