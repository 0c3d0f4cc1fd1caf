// Switching between stacks. The source file is the only one that knows Boost.Context, the C++
// runtime's exception state and the sanitizers' fiber interfaces.
#pragma once

#include <weft/core/detail/function_ref.hpp>

#include <cstddef>
#include <cstdint>

namespace weft::detail {

/// A stack, and the point on it at which execution goes on.
struct context {
  void* resume_point = nullptr;
  char* bottom = nullptr;
  std::size_t size = 0;
  void* sanitizer_fiber = nullptr;
};

/// Switches contexts on one thread. Each keeps its own exceptions, `errno` and floating-point mode.
class context_switcher {
 public:
  /// The function in which a context starts. It must call `leave_for_good` on the switcher of the
  /// thread that it ends on, and return that switcher.
  using entry_point = context_switcher& (*)(context_switcher&) noexcept;

  /// Every new context starts in `entry`.
  explicit context_switcher(entry_point entry) noexcept : entry_(entry) {}

  /// Throws if the calling thread has a hardware shadow stack, which fcontext would violate.
  static void check_thread();

  /// Ties this switcher to the calling thread, and makes `current` describe the caller's stack.
  void adopt_thread(context& current) noexcept;

  /// Makes `fresh`, whose `bottom` and `size` are set, ready for its first jump.
  static void prepare(context& fresh) noexcept;

  /// Returns when something jumps back to `from`, with the switcher of the thread that did so.
  context_switcher& jump(context& from, context& to) noexcept;

  /// Arranges the last jump of `from`, which is made once its entry point has returned.
  context_switcher& leave_for_good(context& from, context& to) noexcept {
    leaving_ = &from;
    final_target_ = &to;
    return *this;
  }

  /// Runs `look` on the stack of a context that is suspended in `jump`, and leaves the context
  /// suspended. Does nothing if that stack is nearly full. Any thread may call it.
  static void run_on_top(context& suspended, function_ref<void()> look) noexcept;

  /// Cleans up after a context's last jump. Must be called from another context.
  static void retire(context& finished) noexcept;

  /// The adopted thread's `errno`. Its address is cached, which saves a call into the C library.
  [[nodiscard]] int& thread_errno() const noexcept { return *errno_; }

 private:
  friend struct context_arrival;

  context_switcher& jump_once(context& from, context& to) noexcept;

  entry_point entry_;
  context* leaving_ = nullptr;
  void* exception_state_ = nullptr;
  int* errno_ = nullptr;
  std::uint32_t float_flags_ = 0;  // the floating-point status flags of the context that is leaving
  const function_ref<void()>* look_ = nullptr;
  context* inspected_ = nullptr;
  context* final_target_ = nullptr;
};

}  // namespace weft::detail
