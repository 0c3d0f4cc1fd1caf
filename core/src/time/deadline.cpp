// Checking a deadline, which every operation that can wait does first.
#include "core/src/fiber/scheduler.hpp"

#include <ctime>

namespace weft::detail {

bool has_passed(time_point deadline) noexcept {
  const scheduler& here = *scheduler::current();
  constexpr duration coarse_lag =
      std::chrono::seconds(1);  // a hundred of the longest ticks that a kernel has
  if (timespec coarse{};
      !here.settings().simulated && ::clock_gettime(CLOCK_MONOTONIC_COARSE, &coarse) == 0 &&
      time_point(std::chrono::seconds(coarse.tv_sec + 1) + coarse_lag) < deadline) {
    return false;
  }
  return here.host().now() >= deadline;
}

}  // namespace weft::detail
