// Asking for a cache line ahead of its use. Any address will do, also one that is null or stale.
#pragma once

namespace weft::detail {

inline void prefetch_to_write(const void* address) noexcept {
#if defined(__x86_64__)
  // The builtin would prefetch only for reading, unless the build targets newer processors.
  asm("prefetchw (%0)" : : "r"(address));
#else
  __builtin_prefetch(address, 1);
#endif
}

}  // namespace weft::detail
