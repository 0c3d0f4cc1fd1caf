// Getting the best ring that the kernel and the process's limits allow.
#pragma once

#include <weft/reactor/config.hpp>
#include "reactor/src/io/drivers.hpp"

#include <liburing.h>

#include <string>

namespace weft::detail {

/// These flags came with Linux 6.15, and older headers lack them. Without them, a core that sleeps
/// with a request pending counts as waiting for a disk, and the read of the eventfd that wakes it
/// is always pending.
inline constexpr unsigned feature_no_iowait = 1U << 17;
inline constexpr unsigned enter_no_iowait = 1U << 7;

struct ring_refused : uring_unavailable {
  ring_refused(int number, const std::string& message)
      : uring_unavailable(message), error(number) {}

  int error;  ///< An errno.
};

/// The ring belongs to the calling thread, whose kernel workers this also confines.
/// `settings.cores` must not be 0. Throws `ring_refused`.
void set_up_ring(io_uring& ring, const config& settings);

/// Which set of flags the ring got: 1 for the best.
unsigned rung_of(const io_uring& ring) noexcept;

}  // namespace weft::detail
