// The signal handler that pokes arrive in, and the stack that it runs on.
#pragma once

#include <cstddef>
#include <vector>

namespace weft::detail {

/// Installs the handler for as long as any of these lives, then puts back the one before it.
class poke_handler {
 public:
  explicit poke_handler(int signal);
  poke_handler(const poke_handler&) = delete;
  poke_handler& operator=(const poke_handler&) = delete;
  ~poke_handler();

  /// Unblocks the signal on the calling thread.
  void admit() const noexcept;

 private:
  int signal_;
};

/// Gives the calling thread a stack for signal handlers, since a fiber's may be small or full.
class signal_stack {
 public:
  signal_stack();
  signal_stack(const signal_stack&) = delete;
  signal_stack& operator=(const signal_stack&) = delete;
  ~signal_stack();

 private:
  std::vector<std::byte> memory_;
};

}  // namespace weft::detail
