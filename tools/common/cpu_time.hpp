// The user and system time that a process has used. Both functions throw `std::system_error` if
// there is no such process.
#pragma once

#include <weft/core/time.hpp>

#include <sys/types.h>

namespace weft::tools {

/// Returns the CPU time of all the process's threads, including those that have ended.
duration cpu_time_of(pid_t process);

/// Returns the CPU time of the process and its descendants. Descendants that have ended and been
/// waited for are counted in whole clock ticks. This reads every process's entry in /proc, so it is
/// too slow for a tight loop.
duration cpu_time_with_descendants(pid_t process);

}  // namespace weft::tools
