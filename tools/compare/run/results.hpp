// Everything that a comparison measured. Times are in microseconds.
#pragma once

#include "compare/load/load.hpp"
#include "compare/run/experiment.hpp"

#include <array>
#include <optional>
#include <string>
#include <vector>

namespace weft::compare {

struct class_figures {
  std::size_t requests = 0;
  std::size_t unanswered = 0;
  double mean_us = 0;
  double p50_us = 0;
  double p99_us = 0;
  double p999_us = 0;
  double max_us = 0;
  /// How many were answered with an error that the load expects.
  std::size_t errors = 0;
};

inline constexpr std::array curve_fractions{0.0,  0.5,  0.75,  0.9,   0.95,
                                            0.98, 0.99, 0.995, 0.998, 0.999};

/// Figures from the server's own metrics. A server that has no metrics has none of these.
struct server_figures {
  double steals = 0;
  double rescues = 0;
  double pokes = 0;
  double stealable_wait_us = 0;
  std::vector<double> busy_share_by_core;
  /// The background group's part of the time that the other groups left, if it has had any.
  std::optional<double> background_share{};
};

/// The figures from one run of one schedule against one server.
struct run_figures {
  double requests_per_second = 0;
  /// The count includes the requests of the warm-up, and those of a service's own traffic. It is 0
  /// if those are not known.
  std::size_t requests = 0;
  std::vector<class_figures> classes;
  class_figures judged;
  /// How many requests a second were answered without an error, between the warm-up and the time at
  /// which the last was due, and the p99 of all that were answered so.
  double goodput = 0;
  double good_p99_us = 0;
  /// The percentiles of the judged requests' latencies, one for each of `curve_fractions`.
  std::vector<double> curve_us;
  std::optional<double> cpu_us_per_request;
  /// The server's CPU time divided by the time that the run took.
  std::optional<double> cpu_cores;
  /// How long the server's threads waited for a CPU, as a share of that and their CPU time
  /// together. What the generator is likely to have caused is taken off the wait.
  std::optional<double> run_queue_share;
  std::optional<server_figures> server;
  double generator_lag_p99_us = 0;
  double generator_lag_max_us = 0;
  double host_steal_share = 0;
  bool disturbed = false;
  /// Whether the server waited so much for CPUs that its latencies say little about its mode.
  bool noisy = false;
  /// Whether a backlog of requests grew throughout the run.
  bool overloaded = false;
};

/// The result of one search for the highest load that meets the latency target.
struct capacity {
  /// The rate is 0 if even the lowest load that was tried missed the target.
  double requests_per_second = 0;
  /// Whether the generator or the search's own limit ended the search, so that the server may
  /// manage more.
  bool lower_bound = false;
};

struct arm_figures {
  std::string mode;
  /// The runs at the load's own rate.
  std::vector<run_figures> runs{};
  /// The runs that the machine disturbed, and that were therefore made again.
  std::vector<run_figures> discarded{};
  /// The runs at other rates than the load's own.
  std::vector<run_figures> sweep{};
  /// The result of each repeat's search.
  std::vector<capacity> capacities{};
};

struct load_figures {
  load offered;
  /// One for each steal mode, with `off` first.
  std::vector<arm_figures> arms;
};

struct probe_figures {
  steal_mode mode{};
  double idle_share_of_core = 0;
  std::vector<double> stalled_sleep_us;
};

/// The values of one figure under each alternative of a design choice. Lower is better.
struct trial_figures {
  struct alternative {
    std::string name;
    std::vector<double> samples;
  };

  std::string choice;
  std::string figure;
  std::string unit;
  std::vector<alternative> alternatives;
  std::string remark{};
};

struct results {
  experiment settings;
  std::string machine;
  std::string driver{};  ///< Empty if the server does not say.
  bool real_time_generator = false;
  std::vector<load_figures> loads{};
  std::vector<probe_figures> probes{};
  std::vector<trial_figures> trials{};
  std::string cut_short_by{};  ///< Empty if all the runs were made.
};

}  // namespace weft::compare
