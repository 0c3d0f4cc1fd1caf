// What a running fiber can ask and do about itself.
#pragma once

#include <weft/core/result.hpp>
#include <weft/core/time.hpp>

#include <string_view>

namespace weft {

/// The number of the caller's core, counted from 0. For a mobile fiber, the answer is valid only
/// until the next suspension. Inside a shard it is the shard's core, whichever thread runs the
/// call.
unsigned this_core() noexcept;

/// How many cores the caller's runtime has.
unsigned core_count() noexcept;

/// Whether the calling fiber was declared mobile. False outside a fiber.
bool is_mobile() noexcept;

/// The name that the calling fiber was spawned with, or an empty one.
std::string_view fiber_name() noexcept;

/// About when the calling fiber last became ready to run. Right after a wait, the time since then
/// is how long it has queued for a core.
time_point ready_since() noexcept;

/// Moves the calling fiber to `core`. A pinned fiber is then pinned there; a mobile one may be
/// stolen again at once. Ignores cancellation. Throws `std::out_of_range` if there is no such core.
void move_to_core(unsigned core);

/// Lets the other ready fibers of this core run first. Ignores cancellation.
void yield() noexcept;

/// For compute loops: yields only if the core is due to look at its I/O, timers and mailbox. Costs
/// one reading of the clock otherwise. Ignores cancellation.
void maybe_yield() noexcept;

/// Occupies the core for `span` without suspending, as a computation would. It also works in shard
/// context and on a plain thread. In a simulation, it is how work takes virtual time.
void burn(time_span span) noexcept;

/// Suspends until `when`, never less. Fails as soon as the fiber is cancelled, or with `timed_out`
/// if its deadline comes before `when`.
result<void> sleep_until(time_point when) noexcept;

inline result<void> sleep_for(time_span span) noexcept {
  return sleep_until(deadline_after(span));
}

namespace detail {
class fiber_record;
}

/// While this guard lives, a mobile fiber stays on its thread. Use it around a library that keeps
/// thread-local state across a callback. The fiber still counts as mobile in every other way, so it
/// may not call `sharded::local()`.
class [[nodiscard]] stay_on_core {
 public:
  stay_on_core() noexcept;
  stay_on_core(const stay_on_core&) = delete;
  stay_on_core& operator=(const stay_on_core&) = delete;
  ~stay_on_core();

 private:
  detail::fiber_record& fiber_;
  bool outer_;
};

/// While this guard lives, operations that complete at once never make the fiber yield. Such a
/// fiber can starve its core.
class [[nodiscard]] unconstrained {
 public:
  unconstrained() noexcept;
  unconstrained(const unconstrained&) = delete;
  unconstrained& operator=(const unconstrained&) = delete;
  ~unconstrained();

 private:
  detail::fiber_record& fiber_;
  bool outer_;
};

}  // namespace weft
