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

  /// For a handler that several runtimes need at once: installed until the last has let go.
  static std::shared_ptr<const void> shared(int signal, handler handle);

  /// In a handler that `shared` installed: calls the handler that it replaced. False if there was
  /// none, or only one for a single use, or it has had this signal already.
  static bool pass_on(int signal, siginfo_t* about, void* context) noexcept;

  /// After that has failed: leaves the next such signal to the single-use handler or the default.
  static void withdraw(int signal) noexcept;

 private:
  int signal_;
  handler handle_;
  struct sigaction previous_{};
};

/// A launcher's blocked signals are inherited, and a handler would never see them.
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
