// The user and system time that a process has used. Both throw `std::system_error` if there is no
// such process.
#pragma once

#include <weft/core/time.hpp>

#include <sys/types.h>

namespace weft::tools {

/// Of all its threads, past and present.
duration cpu_time_of(pid_t process);

/// Also of its descendants. Those that have ended and been waited for count in whole clock ticks.
/// It reads every process's entry in /proc, so it is not for a tight loop.
duration cpu_time_with_descendants(pid_t process);

}  // namespace weft::tools
