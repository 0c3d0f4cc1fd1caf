// Times as the kernel takes them.
#pragma once

#include <weft/core/time.hpp>

#include <ctime>

namespace weft::detail {

template <class Timespec = timespec>
Timespec to_timespec(duration span) noexcept {
  return {.tv_sec = span / std::chrono::seconds(1),
          .tv_nsec = (span % std::chrono::seconds(1)).count()};
}

}  // namespace weft::detail
