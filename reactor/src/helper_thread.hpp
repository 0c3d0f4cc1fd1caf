// Threads that a core starts for work that would block it.
#pragma once

#include <weft/core/result.hpp>

#include <pthread.h>
#include <span>

namespace weft::detail {

/// Runs `main(argument)` on a new thread that may use all of `cpus`. A std::thread would start
/// bound to its creator's CPU, and have to wait for it. The thread must be joined.
result<pthread_t> start_helper_thread(const char* name, std::span<const unsigned> cpus,
                                      void* (*main)(void*), void* argument) noexcept;

}  // namespace weft::detail
