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
  /// Which set of setup flags the kernel accepted, from 1 (the best) to `last_rung`.
  unsigned rung = 0;
  static constexpr unsigned last_rung = 4;

  /// The names of the ring's flags and features, without their `IORING_SETUP_` and `IORING_FEAT_`
  /// prefixes.
  std::vector<std::string> flags;
  std::vector<std::string> features;

  /// The submission queue size of the smallest ring. It is below `config::ring_entries` if locked
  /// memory ran short.
  unsigned entries = 0;
};

struct host_survey {
  /// Empty if some core could not have a ring. `ring_error` and `why_no_rings` then say why.
  std::optional<ring_survey> rings;
  std::error_code ring_error;
  std::string why_no_rings;

  /// Whether a stack's guard pages need no memory mapping of their own, as on Linux 6.13 and later.
  bool light_guards = false;

  /// The calling thread's affinity, and the tightest quota of its cgroups in CPUs.
  std::vector<unsigned> cpus;
  std::optional<double> cpu_quota;
};

/// Sets up a ring for each core as a runtime with these settings would, and takes them down again.
/// It blocks, so do not call it from a fiber.
host_survey survey_host(config settings);

/// The tightest memory limit of this process's cgroups, in bytes. It reads a few small files.
std::optional<std::uint64_t> memory_quota();

}  // namespace weft
