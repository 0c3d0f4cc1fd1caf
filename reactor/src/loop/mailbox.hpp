// What other threads send to a core. sleep_flag.hpp says how they wake it.
#pragma once

#include <weft/core/detail/fiber_record.hpp>
#include <weft/core/detail/spin_lock.hpp>
#include <weft/reactor/detail/call_message.hpp>
#include "core/src/support/inbox.hpp"
#include "reactor/src/loop/sleep_flag.hpp"

namespace weft::detail {

struct alignas(cache_line) mailbox {
  [[nodiscard]] bool empty() const noexcept {
    return calls.empty() && replies.empty() && pinned_fibers.empty() && movable_fibers.empty();
  }

  inbox<call_message> calls;
  inbox<call_message> replies;
  inbox<fiber_record> pinned_fibers;
  inbox<fiber_record> movable_fibers;  ///< A thief may empty this one.
  sleep_flag asleep;

  /// A call to several shards takes this on each of them, in ascending order, and sends all its
  /// messages before it releases any. So all shards get such calls in one order, and one that
  /// starts after another has had any effect comes after it everywhere.
  spin_lock ordering;
};

}  // namespace weft::detail
