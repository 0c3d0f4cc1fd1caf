// Starting a thread that weft needs for a job of its own.
#pragma once

#include <string>
#include <system_error>
#include <thread>
#include <utility>

namespace weft::detail {

/// Runs `main` on a new thread. If none can start, the exception names `job`, since the system's
/// own message ("Resource temporarily unavailable") does not even say that a thread was wanted.
template <class F>
std::thread start_helper_thread(const char* job, F&& main) {
  try {
    return std::thread(std::forward<F>(main));
  } catch (const std::system_error& error) {
    throw std::system_error(error.code(), std::string("cannot start a thread for ").append(job));
  }
}

}  // namespace weft::detail
