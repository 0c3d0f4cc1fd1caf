// The CPUs that this process may use.
#pragma once

#include <span>
#include <vector>

namespace weft::detail {

/// The calling thread's affinity, in ascending order.
std::vector<unsigned> allowed_cpus();

/// False if the kernel refuses.
bool bind_thread_to(std::span<const unsigned> cpus);

/// The same for a core's thread, which remembers what it was allowed before.
bool bind_core_to(unsigned cpu);

/// Empty unless the calling thread is a core that has been bound.
std::span<const unsigned> cpus_before_binding() noexcept;

/// `allowed_cpus`, but on a core that is bound, those of the thread that started it.
std::vector<unsigned> process_cpus();

}  // namespace weft::detail
