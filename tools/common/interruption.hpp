// Turns Ctrl-C and other signals to stop into an exception, so that child processes and scratch
// files are cleared away.
#pragma once

namespace weft::tools {

/// This is not a `std::exception`, so that no handler takes it for a failure of the program being
/// measured.
struct interrupted {
  int signal = 0;
};

void catch_stop_signals();

bool is_interrupted() noexcept;

/// Throws `interrupted` if a signal to stop has arrived. Every loop that waits must call this.
void throw_if_interrupted();

/// While one lives, `throw_if_interrupted` does not throw. It is for clearing up after a signal.
class uninterruptible {
 public:
  uninterruptible() noexcept;
  uninterruptible(const uninterruptible&) = delete;
  uninterruptible& operator=(const uninterruptible&) = delete;
  ~uninterruptible();
};

}  // namespace weft::tools
