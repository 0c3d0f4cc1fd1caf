// A list of living fibers, taken from any thread and without the help of their cores.
//
// The fibers are found through the cancellation tree. The census takes hold of a parked fiber as a
// waker would, inspects it, and parks it again. That `park` notices any wake or interrupt that came
// meanwhile. Of any other fiber, only the constant and the `relaxed` fields are read.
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
  const fiber_record* identity = nullptr;  ///< Only compared, never dereferenced.
  std::string label;
  unsigned core = 0;
  bool mobile = false;
  const char* waits_in = nullptr;  ///< Null if it is ready or running.
  time_point since;                ///< When that wait began.
  call_stack calls;
};

/// Lists the fibers under `roots`. Among the first `most_traced`, those that are parked come with a
/// backtrace.
std::vector<fiber_snapshot> take_census(std::span<cancel_node* const> roots,
                                        std::size_t most_traced);

}  // namespace weft::detail
