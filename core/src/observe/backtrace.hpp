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

  /// Without the innermost `skipped`.
  [[nodiscard]] call_stack calls(std::size_t skipped) const;

  /// For the handler of a fault. Code with wrong unwinding tables can lead the unwinder to memory
  /// that is not there. If this thread is inside `take`, that ends with the frames so far, and this
  /// does not return.
  static void abandon() noexcept;

 private:
  std::array<const void*, 64> frames_{};
  std::size_t depth_ = 0;
};

}  // namespace weft::detail
