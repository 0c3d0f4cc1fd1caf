// Finding out, from another thread, what a core is in the middle of.
#pragma once

#include <weft/core/detail/fiber_census.hpp>
#include <weft/reactor/detail/event_loop.hpp>
#include "symbols.hpp"

#include <optional>
#include <string>

namespace weft::detail {

struct core_reading {
  time_point busy_since;
  const fiber_record* fiber = nullptr;  ///< Only ever compared.
  std::string doing;                    ///< For example: fiber "main".
  bool blocked = false;                 ///< In the kernel. Then `calls` is a guess.
  call_stack calls;
};

/// Empty if the core has no work, or begins another turn meanwhile. May take some tens of
/// milliseconds. It never makes a system call of the core's fail with EINTR.
std::optional<core_reading> probe(const event_loop& core);

/// In the signal handler.
void answer_probe() noexcept;

/// Whether the core's thread waits in the kernel.
bool is_blocked(const event_loop& core);

/// The CPU time that the core's thread has used.
duration cpu_time_of(const event_loop& core) noexcept;

/// A line for each frame, indented.
std::string describe_calls(const call_stack& calls, symbols& names, bool guessed);

}  // namespace weft::detail
