// What other threads send to a core, and how they know whether to wake it.
//
//   sender                          core
//   1. push to an inbox             1. set `asleep`
//   2. if `asleep`: clear it, and   2. look at every inbox again
//      ring the core's driver       3. if all are empty, sleep in the driver
//
// All four accesses are sequentially consistent, so the sender sees `asleep` or the core sees the
// item. A ring that comes before step 3 stays pending in the driver. Only the sender that clears
// `asleep` rings, so a sleep costs one system call however many send.
#pragma once

#include <weft/core/detail/fiber_record.hpp>
#include <weft/core/detail/spin_lock.hpp>
#include <weft/reactor/detail/call_message.hpp>
#include "reactor/src/loop/inbox.hpp"

#include <atomic>

namespace weft::detail {

struct alignas(cache_line) mailbox {
  [[nodiscard]] bool empty() const noexcept {
    return calls.empty() && replies.empty() && pinned_fibers.empty() && movable_fibers.empty();
  }

  inbox<call_message> calls;
  inbox<call_message> replies;
  inbox<fiber_record> pinned_fibers;
  inbox<fiber_record> movable_fibers;  ///< A thief may empty this one.
  std::atomic<bool> asleep{false};

  /// A call to several shards takes this on each of them, in ascending order, and sends all its
  /// messages before it releases any. So all shards get such calls in one order, and one that
  /// starts after another has had any effect comes after it everywhere.
  spin_lock ordering;
};

}  // namespace weft::detail
