// One core's part in calls between cores: sending its own, and answering those of others.
#pragma once

#include <weft/reactor/detail/call_message.hpp>
#include "core/src/support/inbox.hpp"

#include <cstddef>

namespace weft::detail {

class event_loop;

/// It is for the owning core.
class call_exchange {
 public:
  explicit call_exchange(event_loop& own) noexcept : own_(own) {}

  /// Sends to `target`, and links the message to earlier ones so that the receiver can prefetch
  /// them.
  void send(event_loop& target, call_message& message) noexcept;

  /// Ends the waits of the callers whose replies have come, and adds them to `woken`.
  void collect_replies(fiber_queue& woken) noexcept;

  [[nodiscard]] bool has_calls() const noexcept;

  /// Runs the calls that have come, and returns their number.
  std::size_t answer() noexcept;

 private:
  void run(call_message& call) noexcept;
  void reply(call_message& answered) noexcept;

  event_loop& own_;
  push_history calls_sent_;
  push_history replies_sent_;
};

}  // namespace weft::detail
