// Hides the runtime's own system calls from the caller's `errno`.
#pragma once

#include <cerrno>

namespace weft::detail {

/// Puts `errno` back at the end of a block, on whichever thread the fiber then is.
class errno_keeper {
 public:
  errno_keeper() noexcept = default;
  errno_keeper(const errno_keeper&) = delete;
  errno_keeper& operator=(const errno_keeper&) = delete;
  ~errno_keeper() { errno = kept_; }

 private:
  int kept_ = errno;
};

}  // namespace weft::detail
