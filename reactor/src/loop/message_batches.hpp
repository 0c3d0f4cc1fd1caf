// Calls and replies, gathered by destination.
//
// The first message that a core sends to another in a turn goes straight into that core's inbox.
// Later ones go into a batch, which lies on a cache line of the sender's. Only the message that
// finds the batch empty puts the batch into the inbox, so a stream of messages writes the line that
// all senders share once for each time that the receiver comes for them.
//
// A batch is thus in the receiver's inbox from its first message on. The receiver takes whatever it
// holds at that moment, so no message waits for its sender, even if the sender's core gets stuck.
//
// The receiver unlinks a batch before it empties it. So a sender that finds the batch empty may
// push it again, also to another core. A sender that finds it not empty need not wake the receiver:
// it has not yet taken the batch, and the push of the batch is what sleep_flag.hpp's protocol
// covers.
#pragma once

#include <weft/core/detail/spin_lock.hpp>
#include <weft/reactor/detail/call_message.hpp>
#include "core/src/support/inbox.hpp"

#include <array>
#include <utility>

namespace weft::detail {

struct alignas(cache_line) message_batch {
  inbox<call_message> messages;
  message_batch* next = nullptr;
};

/// Any thread may push, and the owning core takes.
class alignas(cache_line) message_inbox {
 public:
  void push(call_message& message) noexcept { single_.push(message); }
  void push(message_batch& batch) noexcept { batches_.push(batch); }

  [[nodiscard]] bool empty() const noexcept { return single_.empty() && batches_.empty(); }
  void prefetch() const noexcept { single_.prefetch(); }

  /// Calls `handle` with each message that is there. One that came alone is handled before any that
  /// was put in a batch after it, so a call never overtakes its fiber's dropped `foreign_ptr`.
  void take_all(const auto& handle) noexcept {
    intrusive_queue<call_message> batched;
    auto batches = batches_.take_all();
    while (message_batch* each = batches.pop_front()) batched.append(each->messages.take_all());
    auto messages = single_.take_all();
    messages.append(std::move(batched));
    while (call_message* each = messages.pop_front()) handle(*each);
  }

 private:
  inbox<call_message> single_;
  inbox<message_batch> batches_;
};

/// One core's batches. It has a few, and a message whose batch is in use for another core goes
/// alone.
class message_outbox {
 public:
  void begin_turn() noexcept { ++turn_; }

  /// `core` is the number of the core that owns `target`. True if that core must be woken.
  [[nodiscard]] bool send(call_message& message, message_inbox& target, unsigned core) noexcept {
    stream& own = streams_[core % stream_count];
    message_batch& batch = batches_[core % stream_count];
    if (own.target != &target || own.turn != turn_) {
      if (own.target == &target || batch.messages.empty()) own = {&target, turn_};
      message.earlier = &message;
      target.push(message);
      return true;
    }
    const void* const earlier = std::exchange(own.latest[own.sent++ % own.latest.size()], &message);
    message.earlier = earlier != nullptr ? earlier : &message;
    if (!batch.messages.push(message)) return false;
    target.push(batch);
    return true;
  }

 private:
  static constexpr unsigned stream_count = 8;

  struct stream {
    const message_inbox* target = nullptr;
    unsigned turn = 0;
    unsigned sent = 0;
    /// Each message names one that was sent a little earlier, which the receiver prefetches.
    std::array<const void*, 4> latest{};
  };

  unsigned turn_ = 0;
  std::array<stream, stream_count> streams_{};
  std::array<message_batch, stream_count> batches_{};
};

}  // namespace weft::detail
