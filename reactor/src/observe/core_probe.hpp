// Finding out, from another thread, what a core is in the middle of.
#pragma once

#include "core/src/observe/fiber_census.hpp"
#include "core/src/observe/symbols.hpp"
#include "reactor/src/loop/event_loop.hpp"

#include <optional>
#include <string>

namespace weft::detail {

struct core_reading {
  time_point busy_since;
  const fiber_record* fiber = nullptr;  ///< Only compared, never dereferenced.
  std::string doing;                    ///< For example: fiber "main".
  bool blocked = false;  ///< Whether it waits in the kernel. If so, `calls` is a guess.
  call_stack calls;
  /// Explains a wait in the kernel, if it is a well-known one.
  const char* likely_cause = nullptr;

  /// The lines below the heading of a report.
  [[nodiscard]] std::string details(symbols& names) const;
};

/// Empty if the core has no work, or begins another turn meanwhile. May take some tens of
/// milliseconds. It never makes a system call of the core's fail with EINTR.
std::optional<core_reading> probe(const event_loop& core, symbols& names);

/// Takes the backtrace that `probe` asked for. The signal handler calls it on the core's thread.
void answer_probe() noexcept;

}  // namespace weft::detail
