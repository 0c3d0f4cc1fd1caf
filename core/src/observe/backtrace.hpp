// Taking a backtrace of the calling stack, in a way that cannot harm the process.
#pragma once

#include <array>
#include <cstddef>
#include <vector>

namespace weft::detail {

/// Return addresses, innermost first.
using call_stack = std::vector<const void*>;

class backtrace {
 public:
  /// Does the unwinder's one-time set-up, which is not safe in a signal handler and needs more
  /// stack than a fiber may have left.
  static void prepare() noexcept;

  /// After `prepare` this is safe in a signal handler. The first frame is the caller's.
  void take() noexcept;

  /// Returns the frames, leaving out the `skipped` innermost ones.
  [[nodiscard]] call_stack calls(std::size_t skipped) const;

  /// A fault handler calls this, since wrong unwinding tables can lead the unwinder to unmapped
  /// memory. If this thread is inside `take`, this jumps back there, and `take` ends with the
  /// frames found so far. Otherwise it does nothing.
  static void abandon() noexcept;

 private:
  std::array<const void*, 64> frames_{};
  std::size_t depth_ = 0;
};

}  // namespace weft::detail
