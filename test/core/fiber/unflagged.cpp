// Built without weft's flags, as another library of a program may be. With link-time optimisation,
// its declarations of `errno` and `pthread_self` must not affect the rest of the program.
#include <pthread.h>
#include <cerrno>

[[gnu::used]] pthread_t unflagged_thread() {
  errno = 0;
  return ::pthread_self();
}
