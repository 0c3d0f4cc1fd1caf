// A list of living fibers, taken from any thread and without the help of their cores.
//
// The cancellation tree has them all. A parked fiber is borrowed, as by a waker, looked at, and
// parked again; whatever happened to it meanwhile shows in that `park`. Of any other fiber only the
// constant and the `relaxed` fields are read.
#pragma once

#include <weft/core/detail/cancel_node.hpp>
#include <weft/core/time.hpp>
#include "core/src/observe/backtrace.hpp"

#include <cstddef>
#include <span>
#include <string>
#include <vector>

namespace weft::detail {

struct fiber_snapshot {
  const fiber_record* identity = nullptr;  ///< Only ever compared.
  std::string label;
  unsigned core = 0;
  bool mobile = false;
  const char* waits_in = nullptr;  ///< Null if it is ready or running.
  time_point since;                ///< When that wait began.
  call_stack calls;
};

/// Of the fibers under `roots`. The first `most_traced` that wait come with their calls.
std::vector<fiber_snapshot> take_census(std::span<cancel_node* const> roots,
                                        std::size_t most_traced);

}  // namespace weft::detail
