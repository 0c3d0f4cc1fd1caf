// The process's supply of stacks: maps them a slab at a time, and unmaps a spare slab when all of
// its stacks are back. Any thread; one mutex guards it.
#pragma once

#include "core/src/memory/stack_pool.hpp"

namespace weft::detail::stack_depot {

/// Gives a stack that has no pages yet. Throws `std::system_error` if the kernel refuses more.
stack& take(unsigned size_class);

/// Gives the stack's pages back to the kernel, and the stack to its slab.
void give(stack& item) noexcept;

}  // namespace weft::detail::stack_depot
