// Installing signal handlers, and the stack that they run on.
#pragma once

#include <csignal>
#include <cstddef>
#include <memory>
#include <vector>

namespace weft::detail {

/// Handles a signal for as long as it lives, and then puts back the action before it, unless the
/// program has set another meanwhile. The handler runs on the thread's signal stack, and system
/// calls are restarted.
class signal_action {
 public:
  using handler = void (*)(int signal, siginfo_t* about, void* context);

  /// Throws `std::system_error` if the signal cannot be caught.
  signal_action(int signal, handler handle);
  signal_action(const signal_action&) = delete;
  signal_action& operator=(const signal_action&) = delete;
  ~signal_action();

  /// Installs a handler that several runtimes need at once. It stays until the last of the returned
  /// pointers is gone.
  static std::shared_ptr<const void> shared(int signal, handler handle);

  /// Calls the handler that `shared` replaced, from inside the new one. Returns false if there was
  /// none, if it was one-shot (SA_RESETHAND), or if it has had this signal already.
  static bool pass_on(int signal, siginfo_t* about, void* context) noexcept;

  /// Call this after `pass_on` has returned false. It leaves the next such signal to the one-shot
  /// handler or the default action.
  static void withdraw(int signal) noexcept;

 private:
  int signal_;
  handler handle_;
  struct sigaction previous_{};
};

/// Unblocks `signal`. A process inherits its launcher's blocked signals, and a handler would never
/// see those.
void unblock_on_this_thread(int signal) noexcept;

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
