// Starting the runtime's own threads.
#pragma once

#include <weft/core/result.hpp>

#include <pthread.h>
#include <cstddef>
#include <limits>

namespace weft::detail {

/// The system's default size for a thread's stack is clamped to these bounds.
struct stack_bounds {
  std::size_t least = 0;
  std::size_t most = std::numeric_limits<std::size_t>::max();
};

/// Runs `main(argument)` on a new thread, which must be joined or detached. Unlike a `std::thread`,
/// it may use all of the process's CPUs even if a core that is bound to one starts it.
result<pthread_t> start_thread(const char* name, void* (*main)(void*), void* argument,
                               stack_bounds stack = {}) noexcept;

}  // namespace weft::detail
