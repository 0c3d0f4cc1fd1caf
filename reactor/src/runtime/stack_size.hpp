// The size of a fiber's stack, where the program names none.
#pragma once

#include <cstddef>

namespace weft::detail {

struct stack_size_choice {
  std::size_t size = 0;
  const char* reduced_by = nullptr;  ///< What ruled out the usual size, if anything did.
};

/// A thread's 8 MiB. Where address space is not free, the largest size down to 256 KiB that leaves
/// room for ten thousand fibers.
stack_size_choice choose_stack_size();

}  // namespace weft::detail
