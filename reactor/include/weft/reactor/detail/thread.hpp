// Starting the runtime's own threads.
#pragma once

#include <weft/core/result.hpp>

#include <pthread.h>
#include <cstddef>

namespace weft::detail {

/// Runs `main(argument)` on a new thread, which must be joined or detached. Unlike a `std::thread`,
/// it may use all of the process's CPUs even if a core that is bound to one starts it. Its stack is
/// the system's default, or `least_stack` if that is more.
result<pthread_t> start_thread(const char* name, void* (*main)(void*), void* argument,
                               std::size_t least_stack = 0) noexcept;

}  // namespace weft::detail
