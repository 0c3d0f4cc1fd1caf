// weft-compare's command line.
#pragma once

#include <weft/reactor/command_line.hpp>
#include "compare/load/scenarios.hpp"
#include "compare/options/server_url.hpp"
#include "compare/run/experiment.hpp"

#include <optional>
#include <string>
#include <vector>

namespace weft::compare {

/// What the command line asked for. A field that is zero or unset takes its default, which may
/// depend on the other options.
struct options {
  enum class task : std::uint8_t { compare, tradeoffs, costs };

  struct chosen_scenario {
    const scenario* kind = nullptr;
    std::optional<double> skew;
  };

  options();

  /// Works like `command_line::parse`, but also accepts a task's name before the options, and the
  /// server's command after "--".
  [[nodiscard]] std::optional<int> parse(int argc, const char* const* argv);

  command_line line;
  task chosen_task = task::compare;
  bool quick = false;
  bool list = false;
  std::string out;
  unsigned repeats = 0;
  unsigned run_ms = 0;
  unsigned connections = 0;
  std::optional<duration> time;
  std::optional<double> rate;
  std::optional<double> skew;
  std::optional<std::vector<double>> sweep;
  std::vector<chosen_scenario> scenarios;

  std::vector<request_class> http;
  std::vector<request_class> redis;
  std::vector<std::string> headers;
  std::vector<std::string> expected;
  server_url url;
  std::string tls_roots;
  unsigned keys = 100'000;
  double zipf = 0.99;

  bool simulate = false;
  modelled_costs costs;

  /// Holds the fields of the experiment that an option sets directly, with no further checks or
  /// defaults.
  experiment direct;

 private:
  void add_load_options();
  void add_server_options();
};

/// Throws `std::invalid_argument` for options that do not go together. It asks an admin endpoint
/// for its service's cores, and throws `std::runtime_error` if that fails.
experiment design_experiment(const options& asked);

}  // namespace weft::compare
