// One core's part in calls between cores: sending its own, and answering those of others.
//
// A plain call waits for its group's turn on the shard's core, unless it is of the default group
// and no named group competes there. A borrower of the shard answers the foreground's calls, by
// their groups' shares of its own core.
#pragma once

#include <weft/core/detail/relaxed.hpp>
#include <weft/reactor/detail/call_message.hpp>
#include "reactor/src/loop/call_order.hpp"
#include "reactor/src/loop/message_batches.hpp"
#include "reactor/src/loop/waiting_calls.hpp"

#include <cstddef>
#include <cstdint>

namespace weft::detail {

class event_loop;

/// It is for the owning core, unless a member says otherwise.
class call_exchange {
 public:
  explicit call_exchange(event_loop& own) noexcept : own_(own) {}

  void send(event_loop& target, call_message& message) noexcept;

  /// Gives the call its number. It must be called before any of its parts is pushed.
  void open(call_header& header, std::size_t parts) noexcept;

  /// Gives the call its place in the order. call_order.hpp says when.
  void stamp(call_header& header) const noexcept;

  /// At the start of a turn: ends the waits of the callers whose replies have come, and adds them
  /// to `woken`.
  void begin_turn(fiber_queue& woken) noexcept;

  // Any core may ask these three, and the answer is exact for the holder of the lease.

  /// Whether calls are waiting for this core's shard. The background's calls that have been taken
  /// from the mailbox do not count, unless their callers may have been lifted.
  [[nodiscard]] bool has_calls() const noexcept;

  /// Whether any calls have been taken from the mailbox, and not answered.
  [[nodiscard]] bool holds_calls() const noexcept { return holds_parts_ || waiting_.groups() != 0; }
  [[nodiscard]] group_set waiting_groups() const noexcept { return waiting_.groups(); }

  /// Whether this core has sent or answered a call since it last asked.
  [[nodiscard]] bool has_conversed() noexcept { return std::exchange(has_conversed_, false); }

  /// Sets whether the default group's calls to this core's shard wait for their turn too.
  void make_default_wait(bool waits) noexcept { default_waits_ = waits; }

  // This core must hold the lease of the shard for these.

  /// Runs the calls that have come for `shard` and need not wait, and returns their number.
  std::size_t answer(event_loop& shard) noexcept;

  /// Runs the calls of `group` that wait for this core's own shard: at least one, and more until
  /// `end`.
  void answer_group(group_index group, time_point end) noexcept;

 private:
  [[nodiscard]] bool has_new_lifts() const noexcept;
  void lift_lock_holders(event_loop& shard) noexcept;
  void answer_by_shares(event_loop& shard) noexcept;
  void take_calls(event_loop& shard) noexcept;
  void sort_in(event_loop& shard, call_message& call) noexcept;
  void run_held_parts(event_loop& shard) noexcept;
  void run_for(group_index group, call_message& call) noexcept;
  void run(call_message& call) noexcept;
  void reply(call_message& answered) noexcept;

  event_loop& own_;
  std::size_t answered_ = 0;
  std::uint64_t headers_opened_ = 0;
  bool has_conversed_ = false;
  bool default_waits_ = false;
  message_outbox calls_sent_;
  message_outbox replies_sent_;

  // Only the holder of this core's lease may change these.
  alignas(cache_line) held_parts held_;
  relaxed<bool> holds_parts_;
  relaxed<std::uint64_t> lifts_seen_;
  waiting_calls waiting_;
};

}  // namespace weft::detail
