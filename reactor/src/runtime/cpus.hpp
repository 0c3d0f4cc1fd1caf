// The CPUs that this process may use.
#pragma once

#include <span>
#include <vector>

namespace weft::detail {

/// The calling thread's affinity, in ascending order.
std::vector<unsigned> allowed_cpus();

/// Binds the calling thread to `cpus`. Returns false if the kernel refuses.
bool bind_thread_to(std::span<const unsigned> cpus);

/// Binds a core's thread to `cpu`, and remembers its earlier affinity for `cpus_before_binding`.
bool bind_core_to(unsigned cpu);

/// Empty unless the calling thread is a core that has been bound.
std::span<const unsigned> cpus_before_binding() noexcept;

/// Like `allowed_cpus`, but on a bound core it returns the affinity from before the binding.
std::vector<unsigned> process_cpus();

}  // namespace weft::detail
