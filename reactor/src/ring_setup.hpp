// Getting the best ring that the kernel and the process's limits allow.
#pragma once

#include <liburing.h>

namespace weft::detail {

/// The ring belongs to the calling thread. Throws `uring_unavailable`.
void set_up_ring(io_uring& ring, unsigned entries);

}  // namespace weft::detail
