// The one wait primitive. Everything that suspends a fiber, other than a yield, is built on it:
//
//   wait waiting("what()");
//   publish(waiting.ticket());                    // somebody may now wake the fiber
//   if (waiting.block() != wait_status::woken) {  // then one of:
//     waiting.give_up();                          // compete for the claim, and unpublish
//     waiting.block_regardless();                 // the waker borrows this stack: hurry it
//   }
//
// fiber_state.hpp has the protocol.
#pragma once

#include <weft/core/detail/cancel_node.hpp>
#include <weft/core/detail/core_base.hpp>
#include <weft/core/detail/fiber_record.hpp>
#include <weft/core/result.hpp>
#include <weft/core/time.hpp>

#include <atomic>
#include <cstdint>
#include <utility>

namespace weft::detail {

enum class wait_status : std::uint8_t { woken, timed_out, cancelled };

/// Gives success, `timed_out` or `operation_canceled`.
inline result<void> to_result(wait_status status) noexcept {
  if (status == wait_status::woken) return {};
  return status == wait_status::timed_out ? std::errc::timed_out : std::errc::operation_canceled;
}

/// Gives the running fiber. If there is none, it stops the program with a message that names
/// `operation`.
inline fiber_record& running_fiber(const char* operation) noexcept {
  fiber_record* fiber = core_base::required(operation).running();
  if (fiber == nullptr) refuse_in_shard_context(operation);
  return *fiber;
}

/// Why a wait of `fiber` would fail at once, or `woken` if it would not.
inline wait_status interruption(const fiber_record& fiber,
                                stop_level stops_at = stop_level::cancel) noexcept {
  if (fiber.obeys->level() >= stops_at) return wait_status::cancelled;
  if (fiber.deadline != never && has_passed(fiber.deadline)) return wait_status::timed_out;
  return wait_status::woken;
}

/// To be called after an operation that completed without suspending. Yields now and then.
inline void spend_budget() noexcept {
  core_base::current()->spend_budget();
}

class wait {
 public:
  explicit wait(const char* operation) noexcept : wait(running_fiber(operation)) {
    fiber().waits_in = operation;
  }

  /// This form is for an operation that has set `self.waits_in` already.
  explicit wait(fiber_record& self) noexcept : ticket_{&self, self.state.generation()} {}

  [[nodiscard]] detail::ticket ticket() const noexcept { return ticket_; }
  [[nodiscard]] fiber_record& fiber() const noexcept { return *ticket_.fiber; }

  /// Suspends until a wake, a stop at `stops_at` or above, or the fiber's deadline. Unless it
  /// returns `woken`, the ticket is still good.
  [[nodiscard]] wait_status block(stop_level stops_at = stop_level::cancel) noexcept {
    return block_until(fiber().deadline, stops_at);
  }

  /// This is `block` with `deadline` in place of the fiber's. `stop_level::none` ignores every
  /// stop.
  [[nodiscard, gnu::always_inline]] wait_status block_until(time_point deadline,
                                                            stop_level stops_at) noexcept {
    fiber_record& self = fiber();
    bool expired = false;
    // It switches out even if the wake has come already. Where cores share a CPU, the waker can be
    // first every time, and a fiber that then never suspended would starve its core.
    do {
      if (stopped(stops_at) && !self.state.claimed(ticket_.generation))
        return wait_status::cancelled;
      if (expired) return wait_status::timed_out;
      if (deadline == never) {
        park(ticket_);
      } else {
        expired = park_until(deadline);
      }
    } while (!std::exchange(self.handed_over, false) && !self.state.claimed(ticket_.generation));
    return wait_status::woken;
  }

  /// From now on, `flag` counts as a cancellation. Whoever sets it must interrupt the fiber.
  void abandon_on(const std::atomic<bool>* flag) noexcept { abandoned_ = flag; }

  /// Suspends until the wake, whatever else happens.
  void block_regardless() noexcept { static_cast<void>(block_until(never, stop_level::none)); }

  /// Voids the ticket. False if a waker was first: then the wait has succeeded after all.
  [[nodiscard]] bool give_up() const noexcept {
    return fiber().state.claim(ticket_.generation) != claim_result::lost;
  }

 private:
  [[nodiscard]] bool stopped(stop_level stops_at) const noexcept {
    if (stops_at == stop_level::none) return false;
    return fiber().obeys->level() >= stops_at ||
           (abandoned_ != nullptr && abandoned_->load(std::memory_order_relaxed));
  }

  /// Parks once, and returns whether the timer has fired.
  [[nodiscard]] bool park_until(time_point deadline) const noexcept;

  detail::ticket ticket_;
  const std::atomic<bool>* abandoned_ = nullptr;
};

}  // namespace weft::detail
