// What other threads send to a core. sleep_flag.hpp says how they wake it.
//
// Each kind has a cache line of its own, since different cores send them, and a thief empties one.
#pragma once

#include <weft/core/detail/fiber_record.hpp>
#include <weft/core/detail/spin_lock.hpp>
#include "core/src/memory/stack_pool.hpp"
#include "core/src/support/inbox.hpp"
#include "reactor/src/loop/message_batches.hpp"
#include "reactor/src/loop/sleep_flag.hpp"

namespace weft::detail {

struct mailbox {
  [[nodiscard]] bool empty() const noexcept {
    return calls.empty() && replies.empty() && pinned_fibers.empty() && movable_fibers.empty() &&
           stacks.empty();
  }

  message_inbox calls;
  message_inbox replies;
  alignas(cache_line) inbox<fiber_record> pinned_fibers;
  alignas(cache_line) inbox<fiber_record> movable_fibers;  ///< A thief may empty this one.
  alignas(cache_line) inbox<stack> stacks;                 ///< Each is the first of a bundle.
  sleep_flag asleep;
};

}  // namespace weft::detail
