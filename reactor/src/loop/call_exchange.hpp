// One core's part in calls between cores: sending its own, and answering those of others.
#pragma once

#include <weft/core/detail/relaxed.hpp>
#include <weft/reactor/detail/call_message.hpp>
#include "reactor/src/loop/call_order.hpp"
#include "reactor/src/loop/message_batches.hpp"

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

  /// Whether calls are waiting for this core's shard. Any core may ask these two, and the answer is
  /// exact for the holder of the lease.
  [[nodiscard]] bool has_calls() const noexcept;
  [[nodiscard]] bool holds_parts() const noexcept { return holds_parts_; }

  /// Runs the calls that have come for `shard`, whose lease this core must hold, and returns their
  /// number.
  std::size_t answer(event_loop& shard) noexcept;

 private:
  void take_calls(event_loop& shard) noexcept;
  void run_held_parts(event_loop& shard) noexcept;
  void run(call_message& call) noexcept;
  void reply(call_message& answered) noexcept;

  event_loop& own_;
  std::size_t answered_ = 0;
  std::uint64_t headers_opened_ = 0;
  message_outbox calls_sent_;
  message_outbox replies_sent_;

  // Only the holder of this core's lease may change these.
  alignas(cache_line) held_parts held_;
  relaxed<bool> holds_parts_;
};

}  // namespace weft::detail
