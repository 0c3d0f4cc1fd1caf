// Switching between stacks. The source file is the only one that knows Boost.Context, the C++
// runtime's exception state and the sanitizers' fiber interfaces.
#pragma once

#include <cstddef>

namespace weft::detail {

/// A stack, and the point on it at which execution goes on.
struct context {
  void* resume_point = nullptr;
  char* bottom = nullptr;
  std::size_t size = 0;
  void* sanitizer_fiber = nullptr;
};

/// Switches contexts on one thread.
class context_switcher {
 public:
  using entry_point = void (*)(context_switcher&) noexcept;

  /// Every new context starts in `entry`, which must end with `jump_for_good`.
  explicit context_switcher(entry_point entry) noexcept : entry_(entry) {}

  /// Ties this switcher to the calling thread, and makes `current` describe the caller's stack.
  /// Throws if the thread has a hardware shadow stack, which fcontext would violate.
  void adopt_thread(context& current);

  /// Makes `fresh`, whose `bottom` and `size` are set, ready for its first jump.
  static void prepare(context& fresh) noexcept;

  /// Returns when something jumps back to `from`, with the switcher of the thread that did so.
  context_switcher& jump(context& from, context& to) noexcept;

  [[noreturn]] void jump_for_good(context& from, context& to) noexcept;

  /// After a context's last jump, from another context.
  static void retire(context& finished) noexcept;

 private:
  friend struct context_arrival;

  entry_point entry_;
  context* leaving_ = nullptr;
  void* exception_state_ = nullptr;
};

}  // namespace weft::detail
