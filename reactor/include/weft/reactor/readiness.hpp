// Waiting for any descriptor: a pipe, an eventfd, a database client's socket.
#pragma once

#include <weft/core/result.hpp>

namespace weft {

/// These return when `fd` is ready, has an error or is hung up. As with poll(2), that may be
/// spurious, so the descriptor should be non-blocking. It must stay open during the wait.
result<void> wait_readable(int fd) noexcept;
result<void> wait_writable(int fd) noexcept;

}  // namespace weft
