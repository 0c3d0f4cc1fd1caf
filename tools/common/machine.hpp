// Describes the machine, and detects or limits the ways in which it disturbs a measurement.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace weft::tools {

/// The CPU time that /proc/stat reports, in clock ticks, summed over all CPUs.
struct cpu_ticks {
  static cpu_ticks read();

  /// The share of the time since `earlier` in which the hypervisor ran something else.
  [[nodiscard]] double stolen_share_since(const cpu_ticks& earlier) const noexcept;

  std::uint64_t total = 0;
  std::uint64_t stolen = 0;
};

/// For the lifetime of this object the calling thread runs ahead of ordinary threads, if the system
/// allows that.
class real_time_priority {
 public:
  real_time_priority() noexcept;
  real_time_priority(const real_time_priority&) = delete;
  real_time_priority& operator=(const real_time_priority&) = delete;
  ~real_time_priority();

  [[nodiscard]] bool granted() const noexcept { return granted_; }

 private:
  bool granted_;
};

/// The processor's and the kernel's names.
std::string describe_machine();

/// The CPUs that the calling thread may run on, in order.
std::vector<unsigned> usable_cpus();

/// Confines the calling thread, and those that it starts afterwards, to `cpus`.
void run_only_on(const std::vector<unsigned>& cpus);

}  // namespace weft::tools
