// The interfaces through which a core's scheduler calls the layers above it.
#pragma once

#include <weft/core/detail/group_index.hpp>
#include <weft/core/time.hpp>

#include <cstddef>

namespace weft::detail {

class fiber_record;
class scheduler;
struct stack;

/// The loop that runs a scheduler. It owns the clock, the parking of the core between slices, and
/// the way to the other cores.
class host {
 public:
  host() noexcept = default;
  host(const host&) = delete;
  host& operator=(const host&) = delete;
  virtual ~host() = default;

  [[nodiscard]] virtual time_point now() noexcept = 0;

  /// Like `now`, but called only where the core holds no lock, so a simulation may let other cores
  /// catch up.
  [[nodiscard]] virtual time_point checkpoint() noexcept = 0;

  /// Advances a simulated clock to `until`, with the core busy meanwhile. With a real clock it does
  /// nothing.
  virtual void pass_time(time_point until) noexcept = 0;

  /// Whether a message or a completion is known to have come since the last poll. It is cheap.
  [[nodiscard]] virtual bool has_news() const noexcept = 0;

  /// Hands this core a fiber that is ready. Any thread may call it.
  virtual void deliver(fiber_record& fiber) noexcept = 0;

  /// Gives this core back a bundle of the stacks that it supplied. Any core may call it.
  virtual void deliver(stack& bundle) noexcept = 0;

  /// The scheduler of `core`. Any thread may call it.
  [[nodiscard]] virtual scheduler& peer(unsigned core) noexcept = 0;

  /// Picks a random core other than this one, if there is another. Chaos mode uses it.
  [[nodiscard]] virtual scheduler& random_peer() noexcept = 0;
};

/// Takes the place of a scheduler's private queues of movable fibers when they can be stolen. The
/// scheduler's own core makes these calls.
class shared_run_queue {
 public:
  shared_run_queue() noexcept = default;
  shared_run_queue(const shared_run_queue&) = delete;
  shared_run_queue& operator=(const shared_run_queue&) = delete;
  virtual ~shared_run_queue() = default;

  virtual void push(fiber_record& fiber, group_index lane) noexcept = 0;

  /// Called when the LIFO slot has been filled, which makes the queued fibers wait for one more.
  virtual void slot_filled(group_index lane) noexcept = 0;

  virtual fiber_record* pop(group_index lane) noexcept = 0;
  [[nodiscard]] virtual std::size_t size(group_index lane) const noexcept = 0;
};

}  // namespace weft::detail
