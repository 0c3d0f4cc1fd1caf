// A set of CPUs, as the kernel takes it.
#pragma once

#include <sched.h>
#include <array>
#include <span>

namespace weft::detail {

struct cpu_mask {
  explicit cpu_mask(std::span<const unsigned> cpus = {}) noexcept {
    for (const unsigned cpu : cpus) CPU_SET_S(cpu, sizeof sets, sets.data());
  }

  /// Eight times `cpu_set_t`'s 1024 CPUs, which is the most that a kernel can be built for.
  std::array<cpu_set_t, 8> sets{};
};

}  // namespace weft::detail
