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
#include <weft/core/detail/float_mode.hpp>
#include <weft/core/detail/function_ref.hpp>
#include <weft/core/detail/spin_lock.hpp>
#include <weft/reactor/detail/inbox.hpp>

#include <atomic>

namespace weft::detail {

class event_loop;

/// Work for shard context. It lives on the stack of a caller that stays until it is woken, or, if
/// there is no caller, in something that the work itself frees.
struct call_message {  // NOLINT(cppcoreguidelines-pro-type-member-init): `work` has no default
  function_ref<void()> work;
  ticket caller;
  /// If the caller has sent several: the answer that takes this to zero wakes it. The decrements
  /// are acquire-release, so that wake carries the writes of them all.
  std::atomic<std::size_t>* unanswered = nullptr;
  /// If set, the message goes back to the caller's core, which wakes it. That keeps the fiber's
  /// record in one cache, but a thief could not take the reply. That push releases the call's
  /// result.
  event_loop* reply_to = nullptr;
  call_message* next = nullptr;
  const void* earlier = nullptr;  ///< Only ever prefetched.

  /// The floating-point mode that the work left. This lies past the cache line that travels, and is
  /// only written if that mode is not the loop's.
  float_mode mode{};
};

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
