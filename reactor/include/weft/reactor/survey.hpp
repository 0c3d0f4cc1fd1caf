// What the kernel and the process's confinement offer a runtime. weft-doctor prints it.
#pragma once

#include <weft/reactor/config.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <system_error>
#include <vector>

namespace weft {

struct ring_survey {
  /// 1 for the best set of flags, up to `last_rung`.
  unsigned rung = 0;
  static constexpr unsigned last_rung = 4;

  /// The kernel's names, without their prefixes.
  std::vector<std::string> flags;
  std::vector<std::string> features;

  /// Of the smallest ring. Below `config::ring_entries` if locked memory ran short.
  unsigned entries = 0;
};

struct host_survey {
  /// Empty if some core could not have a ring. The next two then say why.
  std::optional<ring_survey> rings;
  std::error_code ring_error;
  std::string why_no_rings;

  /// Whether a stack's guard takes no mapping, as from Linux 6.13.
  bool light_guards = false;

  /// The calling thread's affinity, and the tightest quota of its cgroups in CPUs.
  std::vector<unsigned> cpus;
  std::optional<double> cpu_quota;
};

/// Sets up a ring for each core as a runtime with these settings would, and takes them down again.
/// It blocks, so it is not for a fiber.
host_survey survey_host(config settings);

/// The tightest memory limit of this process's cgroups, in bytes. It reads a few small files.
std::optional<std::uint64_t> memory_quota();

}  // namespace weft
