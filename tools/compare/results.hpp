// Everything that a comparison measured. Times are in microseconds.
#pragma once

#include <weft/reactor/config.hpp>
#include "load.hpp"

#include <cstdint>
#include <string>
#include <vector>

namespace weft::compare {

struct class_figures {
  std::size_t requests = 0;
  std::size_t unanswered = 0;
  double p50_us = 0;
  double p99_us = 0;
  double p999_us = 0;
};

/// One schedule against one server.
struct run_figures {
  std::vector<class_figures> classes;
  double cpu_us_per_request = 0;
  double generator_lag_p99_us = 0;
  double generator_lag_max_us = 0;
  double host_steal_share = 0;
  std::uint64_t steals = 0;
  std::uint64_t rescues = 0;
  std::uint64_t pokes = 0;
  bool disturbed = false;
};

struct arm_figures {
  steal_mode mode{};
  std::vector<run_figures> runs;
  std::vector<run_figures> discarded;  ///< Disturbed, and repeated.
};

struct load_figures {
  load offered;
  std::vector<arm_figures> arms;  ///< `off` first.
};

struct probe_figures {
  steal_mode mode{};
  double idle_share_of_core = 0;
  std::vector<double> stalled_sleep_us;
};

struct experiment {
  config server;
  std::vector<steal_mode> modes;
  unsigned repeats = 0;
  duration warm_up{};
  duration length{};  ///< Of a run after its warm-up, before the load's factor.
  /// From the start: after this, disturbed runs are kept and flagged, not repeated.
  duration time_for_retries{};
  std::uint64_t seed = 1;
};

struct results {
  experiment settings;
  std::string machine;
  std::string driver;
  bool real_time_generator = false;
  std::vector<load_figures> loads;
  std::vector<probe_figures> probes;
};

}  // namespace weft::compare
