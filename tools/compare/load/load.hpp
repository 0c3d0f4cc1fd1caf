// A load, and the schedules of requests that are drawn from it.
#pragma once

#include <weft/core/time.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace weft::compare {

enum class protocol : std::uint8_t { http, redis };

/// Where a built-in request does its work. That is all that a simulation needs to know of it.
enum class workplace : std::uint8_t { handler, shard, after_shard };

struct request_class {
  std::string name;
  double share = 1;
  /// For HTTP, a method, a path and a body. For Redis, a command and its arguments. In each,
  /// "{key}" stands for the request's key, and in a built-in one "{us}" for its work.
  std::vector<std::string> words;
  /// Whether its latency is among those that the verdict is about.
  bool judged = true;

  bool built_in = false;
  workplace place = workplace::handler;
  double mean_work_us = 0;
  bool exponential = false;
  double log_normal_sigma = 0;
};

inline constexpr unsigned most_connections = 20'000;

struct load {
  std::string name;
  std::string description;
  double skew = 0;
  double requests_per_second = 0;
  std::vector<request_class> classes;
  compare::protocol protocol = protocol::http;
  std::vector<std::string> headers{};

  /// The share of the requests that go over one core's connections, and how long it is the same.
  std::optional<double> hot_share{};
  duration hot_for = duration::max();
  /// The share that goes over the first connection, on top of its usual one.
  double hot_connection_share = 0;
  /// Whether those requests are the first class and all others the second, whatever the shares.
  bool hot_apart = false;
  /// Zipf's exponent for the use of the connections, and for the keys.
  double connection_exponent = 0;
  double key_exponent = 0;
  unsigned keys = 1000;

  /// How many times the usual length its runs take.
  unsigned length_factor = 1;
  /// If the load names none, the experiment fills in its own.
  unsigned connections = 0;
};

struct planned_request {
  duration at{};  ///< From the start of the run.
  unsigned connection = 0;
  unsigned kind = 0;  ///< Its index in the load's classes.
  unsigned key = 0;   ///< From 1, the most popular.
  unsigned work_us = 0;
};

struct schedule {
  unsigned connections = 0;
  std::vector<planned_request> requests;
};

struct schedule_shape {
  double requests_per_second = 0;
  duration length{};
  unsigned cores = 1;
  unsigned connections = 1;  ///< A multiple of `cores`.
  std::uint64_t seed = 0;
};

/// Poisson arrivals. The server spreads connections round robin, so those whose numbers are equal
/// modulo the cores share a core.
schedule plan(const load& offered, const schedule_shape& shape);

/// The share of the most popular of `count`.
double zipf_top_share(unsigned count, double exponent);

}  // namespace weft::compare
