// The user and system time that a process has used, and the time that it has waited for a CPU. The
// functions for CPU time throw `std::system_error` if there is no such process.
#pragma once

#include <weft/core/time.hpp>

#include <sys/types.h>
#include <optional>

namespace weft::tools {

/// Returns the CPU time of all the process's threads, including those that have ended.
duration cpu_time_of(pid_t process);

/// Returns the CPU time of the process and its descendants. Descendants that have ended and been
/// waited for are counted in whole clock ticks. This reads every process's entry in /proc, so it is
/// too slow for a tight loop.
duration cpu_time_with_descendants(pid_t process);

/// Returns how long the present threads of the process and of its descendants have been ready to
/// run without a CPU. It is empty if the kernel does not say. It is as slow as the function above.
std::optional<duration> run_queue_wait_with_descendants(pid_t process);

duration cpu_time_of_this_thread() noexcept;

}  // namespace weft::tools
