// The one order in which all shards run the calls that go to several of them, without a lock.
//
//   the caller                            each core that gets a part
//   1. pushes a part to each core         1. reads the clock: this is its horizon
//   2. reads the clock, and publishes     2. takes its inbox, and holds the parts
//      that time as the call's stamp      3. if every part that it holds has a stamp, runs those
//   3. wakes the cores                       with stamps before the horizon, earliest first
//
// A part that step 2 did not find was pushed after the horizon, so its stamp will not be before it.
// Each core thus runs parts in the order of their stamps, with the callers' own numbers to break
// ties. That order is also the order in time: a call that begins after another has had any effect
// gets a later stamp. It relies on the monotonic clock being the same on all CPUs, as Linux
// promises.
//
// A call with one part has its stamp before it is pushed. If it comes late, it runs after calls
// with later stamps, which is as if it had been stamped with the last of them.
//
// A core's steps are taken by whichever thread holds its lease.
//
// No caller waits in order to send. But a core runs no part while it holds one whose caller is
// between steps 1 and 2, so a caller that loses its CPU there holds up these calls on its shards.
// Those cores go on with their other work. The stamp orders nothing else: the push releases a part.
#pragma once

#include <weft/core/detail/intrusive_list.hpp>
#include <weft/core/detail/spin_lock.hpp>
#include <weft/core/time.hpp>
#include <weft/reactor/detail/call_message.hpp>
#include "reactor/src/loop/call_header.hpp"

#include <atomic>
#include <cstdint>
#include <utility>

namespace weft::detail {

/// Every message whose header says `is_ordered` is one of these.
struct call_part : call_message, list_link {
  explicit call_part(function_ref<void()> what) noexcept
      : call_message{.work = what, .caller = {}} {}

  std::pair<time_point, std::uint64_t> rank{};  ///< The receiver's copy from the header.
};

/// It stands between the caller's pushes and its reading of the clock, and between a core's reading
/// and its look at the inbox. A processor could otherwise swap the two.
inline void order_with_clock() noexcept {
#if defined(__x86_64__)
  // It does not wait for plain stores, but a push is a locked instruction.
  asm volatile("lfence" : : : "memory");
#else
  asm volatile("dsb ish\n\tisb" : : : "memory");
#endif
}

/// The parts that one core has taken and not yet run.
class held_parts {
 public:
  [[nodiscard]] bool empty() const noexcept { return unstamped_.empty() && stamped_.empty(); }

  void hold(call_part& part) noexcept { unstamped_.push_back(part); }

  /// Step 3.
  void release(time_point horizon, const auto& run) noexcept {
    while (call_part* part = unstamped_.front()) {
      part->rank = {part->header->stamp.load(std::memory_order_relaxed), part->header->tie_breaker};
      if (part->rank.first == never) return;
      part->unlink();
      // They come nearly in order, so the search from the back is short.
      call_part* before = stamped_.back();
      while (before != nullptr && before->rank > part->rank) before = stamped_.before(*before);
      stamped_.insert_after(before, *part);
    }
    while (!stamped_.empty() && stamped_.front()->rank.first < horizon) run(*stamped_.pop_front());
  }

 private:
  intrusive_list<call_part> unstamped_;
  intrusive_list<call_part> stamped_;
};

}  // namespace weft::detail
