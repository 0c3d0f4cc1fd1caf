// The size of a fiber's stack, where the program names none.
#pragma once

#include <cstddef>

namespace weft::detail {

struct stack_size_choice {
  std::size_t size = 0;
  const char* reduced_by = nullptr;  ///< What ruled out the usual size, if anything did.
};

/// Chooses 8 MiB, as for a thread. Where address space is limited, it chooses the largest size that
/// leaves room for ten thousand fibers, but at least 256 KiB.
stack_size_choice choose_stack_size();

}  // namespace weft::detail
