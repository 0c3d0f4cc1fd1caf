// Which sanitizer this build has. GCC and Clang say so in different ways.
#pragma once

#include <cstddef>

#if defined(__has_feature)
#define WEFT_HAS_FEATURE(name) __has_feature(name)
#else
#define WEFT_HAS_FEATURE(name) 0
#endif

#if defined(__SANITIZE_ADDRESS__) || WEFT_HAS_FEATURE(address_sanitizer)
#define WEFT_ASAN
#include <sanitizer/asan_interface.h>
#endif

#if defined(__SANITIZE_THREAD__) || WEFT_HAS_FEATURE(thread_sanitizer)
#define WEFT_TSAN
#include <sanitizer/tsan_interface.h>
#endif

namespace weft::detail {

/// Makes AddressSanitizer report any use of memory that sits in a pool.
inline void poison([[maybe_unused]] void* memory, [[maybe_unused]] std::size_t size) noexcept {
#ifdef WEFT_ASAN
  __asan_poison_memory_region(memory, size);
#endif
}

inline void unpoison([[maybe_unused]] void* memory, [[maybe_unused]] std::size_t size) noexcept {
#ifdef WEFT_ASAN
  __asan_unpoison_memory_region(memory, size);
#endif
}

}  // namespace weft::detail
