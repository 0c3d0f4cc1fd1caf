// Getting the best ring that the kernel and the process's limits allow.
#pragma once

#include <weft/reactor/config.hpp>

#include <liburing.h>

namespace weft::detail {

/// Linux 6.15, and absent from older headers. Without the flag, a core that sleeps with a request
/// pending, as its doorbell's read always is, counts as waiting for a disk.
inline constexpr unsigned feature_no_iowait = 1U << 17;
inline constexpr unsigned enter_no_iowait = 1U << 7;

/// The ring belongs to the calling thread, whose kernel workers this also confines.
/// `settings.cores` must be decided. Throws `uring_unavailable`.
void set_up_ring(io_uring& ring, const config& settings);

}  // namespace weft::detail
