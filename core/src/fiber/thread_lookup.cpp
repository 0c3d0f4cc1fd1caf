// How code that is built with weft's flags finds `errno` and the identity of its thread.
//
// glibc declares `__errno_location` and `pthread_self` with the attribute `const`, so a compiler
// may call them once and use the answer on both sides of a wait, when the fiber is on another
// thread. Inline code of the standard library, such as `std::stol`, is affected like any other.
//
// `-D__const__=__pure__` weakens the attribute, so that the answer holds only until memory may have
// changed, as it does in every switch. That is not enough with link-time optimisation, where the
// declaration from one file without the flag replaces all others. So two more flags rename the
// functions to the ones below, which no such file declares.
#include <pthread.h>
#include <cerrno>

namespace weft::detail {

int* errno_location_in_libc() noexcept asm("__errno_location");
pthread_t pthread_self_in_libc() noexcept asm("pthread_self");

}  // namespace weft::detail

// The empty statements keep the optimiser from finding that these are `const` after all.

extern "C" [[gnu::noinline, gnu::used]] int* weft_errno_location() noexcept {
  asm volatile("" : : : "memory");
  return weft::detail::errno_location_in_libc();
}

extern "C" [[gnu::noinline, gnu::used]] pthread_t weft_pthread_self() noexcept {
  asm volatile("" : : : "memory");
  return weft::detail::pthread_self_in_libc();
}
