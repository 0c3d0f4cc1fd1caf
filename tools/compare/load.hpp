// The loads, and the schedules of requests that are drawn from them.
#pragma once

#include <weft/core/time.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace weft::compare {

struct request_class {
  std::string name;
  double share;
  /// A "{}" in it is replaced with a key from 0 to 999.
  std::string target;
};

struct load {
  std::string name;
  std::string description;
  double requests_per_second;
  /// The share of requests that go over one core's connections. Unset: all are used evenly.
  std::optional<double> hot_share;
  /// The first is the one whose latency the comparison is about.
  std::vector<request_class> classes;
  /// How many times the usual length its runs take.
  unsigned length_factor = 1;
};

std::vector<load> built_in_loads();

struct planned_request {
  duration at;  ///< From the start of the run.
  unsigned connection;
  std::size_t kind;  ///< Its index in the load's classes.
  std::string target;
};

struct schedule {
  unsigned connections = 0;
  std::vector<planned_request> requests;
};

/// Poisson arrivals. The server spreads connections round robin, so those whose numbers are equal
/// modulo `cores` share a core.
schedule plan(const load& offered, duration length, unsigned cores, std::uint64_t seed);

}  // namespace weft::compare
