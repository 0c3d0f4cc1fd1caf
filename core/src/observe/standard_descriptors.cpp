#include "core/src/observe/standard_descriptors.hpp"

#include "core/src/support/errno_keeper.hpp"

#include <fcntl.h>
#include <unistd.h>

namespace weft::detail {

// This runs before `main`, since a program may open its files before it starts a runtime.
[[gnu::constructor(101)]] void occupy_standard_descriptors() noexcept {
  const errno_keeper callers;
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; ++fd) {
    // A new descriptor gets the lowest free number. Even an empty chroot has a root folder.
    if (::fcntl(fd, F_GETFD) < 0 && ::open("/dev/null", O_RDWR) < 0) ::open("/", O_PATH);
  }
}

}  // namespace weft::detail
