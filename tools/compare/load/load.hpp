// A load, and the schedules of requests that are drawn from it.
#pragma once

#include <weft/core/time.hpp>
#include "common/tls_filter.hpp"

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace weft::compare {

enum class protocol : std::uint8_t { http, redis };

struct request_class {
  std::string name;
  double share = 1;
  /// For HTTP, a method, a path and a body. For Redis, a command and its arguments. In each,
  /// "{key}" stands for the request's key, and in a built-in one "{us}" for its work.
  std::vector<std::string> words;
  /// HTTP headers, which replace the load's headers of the same names.
  std::vector<std::string> headers{};
  /// Whether the latencies of this class count towards the verdict.
  bool judged = true;

  bool built_in = false;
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
  /// Whether HTTP requests are made with HTTP/2, and not HTTP/1.1.
  bool http2 = false;
  std::vector<std::string> headers{};
  /// The errors that are normal answers: HTTP statuses such as "429" and "4XX", or the first words
  /// of Redis errors. They are in capitals.
  std::vector<std::string> expected{};
  /// The Redis commands that each connection begins with.
  std::vector<std::vector<std::string>> greeting{};
  std::optional<tools::tls_server> tls{};

  /// `hot_share` of the requests go over the connections of one core. After each `hot_for`, another
  /// core takes that role.
  std::optional<double> hot_share{};
  duration hot_for = duration::max();
  /// The share of the requests that go over the first connection, on top of its usual share.
  double hot_connection_share = 0;
  /// If set, the requests that are aimed at the hot core or connection form the first class and all
  /// others the second, whatever the classes' shares say.
  bool hot_apart = false;
  /// The exponents of the Zipf distributions from which a request's connection and key are drawn.
  double connection_exponent = 0;
  double key_exponent = 0;
  unsigned keys = 1000;
  /// The share of the requests whose key has the first core as its home.
  std::optional<double> hot_home_share{};

  // These two are settings of weft-httpd.
  bool has_background = false;
  std::chrono::milliseconds shed_after{};

  /// Runs of this load take this many times the usual length.
  unsigned length_factor = 1;
  /// If this is 0, the experiment's number of connections is used.
  unsigned connections = 0;
};

struct planned_request {
  /// When the request is due, counted from the start of the run.
  duration at{};
  unsigned connection = 0;
  /// An index into the load's classes.
  unsigned kind = 0;
  /// Keys count from 1, which is the most popular.
  unsigned key = 0;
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
  unsigned connections = 1;
  std::uint64_t seed = 0;
};

/// Draws a schedule with Poisson arrivals. The server spreads connections round robin, so two
/// connections share a core if their numbers are equal modulo the number of cores.
schedule plan(const load& offered, const schedule_shape& shape);

/// Returns the share of all draws that go to the most popular of `count` items under Zipf's law.
double zipf_top_share(unsigned count, double exponent);

}  // namespace weft::compare
