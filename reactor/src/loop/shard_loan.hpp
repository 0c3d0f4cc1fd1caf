// Borrowing a core's shard. shard_lease.hpp has the protocol of the lease itself.
//
// A borrower first answers the calls that are waiting, so its own overtakes nothing that its fiber
// has sent. It leaves the shard's timers and pinned fibers to the owner. A caller looks once more
// after it has given the lease back. Later calls are not lost: each sender wakes the owner as
// usual, and another core answers those of a stuck one.
//
// The borrower may be the owner's own thread, for a mobile fiber.
#pragma once

#include <weft/core/time.hpp>

namespace weft::detail {

class event_loop;

class shard_loan {
 public:
  /// Tries once to borrow the lease of `owner` for the calling thread, whose loop is `own`.
  shard_loan(event_loop& own, event_loop& owner) noexcept;
  shard_loan(const shard_loan&) = delete;
  shard_loan& operator=(const shard_loan&) = delete;
  ~shard_loan();

  explicit operator bool() const noexcept { return granted_; }

  /// Runs the calls that are waiting for the shard, on the thread's own stack.
  void answer_waiting_calls() const noexcept;

  /// Whether `owner` has calls waiting, and its lease could be borrowed now. Any core may ask.
  [[nodiscard]] static bool would_help(event_loop& owner) noexcept;

  /// Answers those calls, if the lease can be had.
  static void help(event_loop& own, event_loop& owner) noexcept;

 private:
  event_loop& own_;
  event_loop& owner_;
  bool granted_;
};

}  // namespace weft::detail
