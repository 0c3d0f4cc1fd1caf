// What other threads send to a core. sleep_flag.hpp says how they wake it.
//
// Each kind has a cache line of its own, since different cores send them, and thieves empty some.
#pragma once

#include <weft/core/detail/fiber_record.hpp>
#include <weft/core/detail/spin_lock.hpp>
#include "core/src/memory/stack_pool.hpp"
#include "core/src/support/inbox.hpp"
#include "core/src/support/shared_queue.hpp"
#include "reactor/src/loop/message_batches.hpp"
#include "reactor/src/loop/sleep_flag.hpp"
#include "reactor/src/partition/partition.hpp"

namespace weft::detail {

struct mailbox {
  /// Calls to the shard do not count, since its core cannot always answer them.
  [[nodiscard]] bool empty_but_for_calls() const noexcept {
    return replies.empty() && pinned_fibers.empty() && movable_fibers.empty() && stacks.empty() &&
           partition_calls.empty();
  }

  message_inbox calls;
  message_inbox replies;
  alignas(cache_line) inbox<fiber_record> pinned_fibers;
  alignas(cache_line) inbox<fiber_record> movable_fibers;  ///< A thief may empty this one.
  alignas(cache_line) inbox<stack> stacks;                 ///< Each is the first of a bundle.
  shared_queue<partition_call> partition_calls;
  sleep_flag asleep;
};

}  // namespace weft::detail
