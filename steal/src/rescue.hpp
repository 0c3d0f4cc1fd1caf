// Taking over what a stuck core cannot attend to.
#pragma once

#include <weft/core/time.hpp>
#include "reactor/src/loop/event_loop.hpp"

namespace weft::detail {

struct rescue_outcome {
  bool took_work = false;
  bool poked = false;  ///< If so, more completions should be visible within microseconds.
};

/// Called on the thief's core. Whether `core` has calls waiting that the thief might run.
[[nodiscard]] bool holds_up_calls(event_loop& thief, event_loop& core) noexcept;

/// Called on the thief's core. In its next turn, the thief runs calls to partitions that wait on
/// the victim, and answers those to the victim's shard. False if there are none that it can.
bool rescue_calls(event_loop& thief, event_loop& victim) noexcept;

/// Called on the thief's core. Movable fibers from the victim's LIFO slot, mailbox, timers and
/// completions go to the thief's queue. Pinned fibers that completions wake go to the victim's
/// mailbox. It includes `rescue_calls`.
rescue_outcome rescue(event_loop& thief, event_loop& victim, time_point now) noexcept;

}  // namespace weft::detail
