#include "compare/load/scenarios.hpp"

#include <fmt/format.h>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/trim.hpp>

#include <algorithm>
#include <array>
#include <stdexcept>

namespace weft::compare {
namespace {

constexpr double usual_work_us = 200;
// This many requests a second keep a core 45% busy.
constexpr double usual_rate_per_core = 2250;

request_class spinning(std::string name, double share, double work_us) {
  return {.name = std::move(name),
          .share = share,
          .words = {"GET", "/spin?us={us}", ""},
          .built_in = true,
          .mean_work_us = work_us};
}

// These do their work on the key's shard, after a call to that, and in a call or a read of its
// partition.
constexpr const char* on_shard = "/count/{key}?us={us}";
constexpr const char* after_shard = "/count/{key}?then_us={us}";
constexpr const char* in_partition = "/tally/{key}?us={us}";
constexpr const char* reading_partition = "/peek/{key}?us={us}";

request_class counting(std::string name, double share, double work_us, std::string_view path) {
  return {.name = std::move(name),
          .share = share,
          .words = {"GET", std::string(path), ""},
          .built_in = true,
          .mean_work_us = work_us};
}

load of_usual_requests(std::string description, unsigned cores) {
  return {.name = {},
          .description = std::move(description),
          .requests_per_second = usual_rate_per_core * cores,
          .classes = {spinning("all", 1, usual_work_us)}};
}

std::string use_of_connections(double exponent) {
  if (exponent == 0) return "spread evenly";
  return fmt::format("over connections whose use is Zipf with exponent {}", exponent);
}

load balanced(double skew, unsigned cores) {
  load made =
      of_usual_requests(fmt::format("requests of 200 µs, {}", use_of_connections(skew)), cores);
  made.connection_exponent = skew;
  return made;
}

load exponential(double skew, unsigned cores) {
  load made = balanced(skew, cores);
  made.description =
      fmt::format("exponential service times with a mean of 100 µs, {}", use_of_connections(skew));
  made.requests_per_second *= 2;
  made.classes[0].mean_work_us = 100;
  made.classes[0].exponential = true;
  return made;
}

/// With many cores, the hot core's requests are too few to show in the overall p99, so they are
/// judged as a class of their own.
void judge_hot_apart(load& made, double share) {
  made.hot_apart = share < 0.25;
  if (!made.hot_apart) return;
  made.classes = {spinning("hot", share, usual_work_us),
                  spinning("others", 1 - share, usual_work_us)};
  made.classes[1].judged = false;
}

load hot_core(double skew, unsigned cores) {
  const double share = hot_share_for(skew, cores);
  load made = of_usual_requests(
      fmt::format("requests of 200 µs, {:.3g}% of them over one core's connections", share * 100),
      cores);
  made.hot_share = share;
  judge_hot_apart(made, share);
  // Near saturation, a queue takes a long time to reach its full length.
  made.length_factor = 2;
  return made;
}

load moving_hot_spot(double skew, unsigned cores) {
  load made = hot_core(skew, cores);
  made.description += ", and another core's every 20 ms";
  made.hot_for = std::chrono::milliseconds(20);
  made.length_factor = 1;
  return made;
}

load stuck_core(double skew, unsigned cores) {
  load made{
      .name = {},
      .description = fmt::format("99.5% of the requests take 20 µs and 0.5% take {} ms", skew),
      .requests_per_second = 2000.0 * cores,
      .classes = {spinning("short", 0.995, 20), spinning("long", 0.005, skew * 1000)}};
  made.classes[1].judged = false;
  // With rescue, the tail depends on how often long requests overlap, which takes a longer run to
  // show.
  made.length_factor = 4;
  return made;
}

load stuck_shard(double skew, unsigned cores) {
  load made = stuck_core(skew, cores);
  made.description = fmt::format("99.5% of the requests call a shard and 0.5% take {} ms", skew);
  made.classes[0] = counting("short", 0.995, 0, on_shard);
  return made;
}

load heavy_tail(double skew, unsigned cores) {
  load made = of_usual_requests(
      fmt::format("log-normal service times with a mean of 200 µs and a σ of {}", skew), cores);
  made.classes[0].log_normal_sigma = skew;
  made.length_factor = 2;
  return made;
}

load zipf_keys(double skew, unsigned cores, std::string_view path) {
  load made = of_usual_requests(
      fmt::format("a million keys, Zipf with exponent {}, and 200 µs of work {} the key's shard",
                  skew, path == on_shard ? "inside" : "after the call to"),
      cores);
  made.classes = {counting("all", 1, usual_work_us, path)};
  made.keys = 1'000'000;
  made.key_exponent = skew;
  return made;
}

load zipf_outside(double skew, unsigned cores) {
  return zipf_keys(skew, cores, after_shard);
}

/// Lowers the rate until the shard of the hottest key would be at most 60% busy.
void spare_hottest_shard(load& made, unsigned cores) {
  const double top = zipf_top_share(made.keys, made.key_exponent);
  const double most_for_one_shard = 0.6 * 1e6 / made.classes[0].mean_work_us;
  made.requests_per_second =
      std::min(made.requests_per_second, most_for_one_shard / (top + (1 - top) / cores));
}

load zipf_inside(double skew, unsigned cores) {
  load made = zipf_keys(skew, cores, on_shard);
  spare_hottest_shard(made, cores);
  return made;
}

load hot_shard(double skew, unsigned cores) {
  load made = of_usual_requests(
      fmt::format("200 µs of work inside the key's partition, {:.3g}% of it for keys whose home "
                  "is one core",
                  skew * 100),
      cores);
  made.classes = {counting("all", 1, usual_work_us, in_partition)};
  made.keys = 100'000;
  made.hot_home_share = skew;
  // On any number of cores, that home is at most as busy as it is on two by default.
  constexpr double most_for_hot_home = 0.9 * 2 * usual_rate_per_core;
  if (skew * made.requests_per_second > most_for_hot_home) {
    made.requests_per_second = most_for_hot_home / skew;
  }
  made.length_factor = 2;
  return made;
}

load zipf_partitions(double skew, unsigned cores, double read_share) {
  load made = exponential(0, cores);
  made.description = fmt::format(
      "a million keys, Zipf with exponent {}, and exponential work with a mean of 100 µs inside "
      "the key's partition, {}",
      skew, read_share > 0 ? "nine times in ten to read it" : "always to write it");
  made.classes = {counting("writes", 1 - read_share, 100, in_partition)};
  if (read_share > 0) {
    made.classes.push_back(counting("reads", read_share, 100, reading_partition));
  }
  for (request_class& each : made.classes) each.exponential = true;
  made.keys = 1'000'000;
  made.key_exponent = skew;
  spare_hottest_shard(made, cores);
  return made;
}

load hot_key(double skew, unsigned cores) {
  return zipf_partitions(skew, cores, 0.9);
}

load hot_writes(double skew, unsigned cores) {
  return zipf_partitions(skew, cores, 0);
}

load hot_connection(double skew, unsigned cores) {
  const double share = std::min(skew / cores, 1.0);
  load made = of_usual_requests(
      fmt::format("requests of 200 µs, {:.3g}% of them over one connection", share * 100), cores);
  made.hot_connection_share = share;
  if (share > 0) judge_hot_apart(made, share);
  return made;
}

load overload(double skew, unsigned cores) {
  load made = of_usual_requests(
      fmt::format(
          "requests of 200 µs that need {:.3g}% of the cores' time, over thousands of connections",
          skew * 100),
      cores);
  made.requests_per_second = skew * cores * 1e6 / usual_work_us;
  // A connection is one fiber, so only many of them can make a core's queue long.
  made.connections = std::min(2048U, most_connections / cores) * cores;
  return made;
}

load shedding(double skew, unsigned cores) {
  load made = overload(skew, cores);
  made.description += ", and 503 for those that have waited for 10 ms";
  made.shed_after = std::chrono::milliseconds(10);
  made.expected = {"503"};
  return made;
}

load background(double skew, unsigned cores) {
  load made =
      of_usual_requests(fmt::format("requests of 200 µs that need {:.3g}% of the cores' time, "
                                    "beside a background fiber on each core that is always busy",
                                    skew * 100),
                        cores);
  made.requests_per_second = skew * cores * 1e6 / usual_work_us;
  made.has_background = true;
  return made;
}

constexpr std::string_view by_work = "the work that is asked for, as a multiple of the cores' time";
constexpr std::string_view by_connection = "Zipf's exponent for the use of the connections";
constexpr std::string_view by_core = "the hot core's extra load, in even shares";
constexpr std::string_view by_stall = "the long requests' length in ms";
constexpr std::string_view by_key = "Zipf's exponent for the keys";

constexpr std::array scenarios{
    scenario{"balanced", by_connection, 0, 3, true, balanced},
    scenario{"hot core", by_core, 0.8, 255, true, hot_core},
    scenario{"stuck core", by_stall, 5, 500, true, stuck_core},
    scenario{"stuck shard", by_stall, 5, 500, true, stuck_shard},
    scenario{"hot shard", "the share of the requests whose keys have one home", 0.9, 1, true,
             hot_shard},
    scenario{"hot key", by_key, 0.99, 3, false, hot_key},
    scenario{"hot writes", by_key, 0.99, 3, false, hot_writes},
    scenario{"heavy tail", "σ of the service times' logarithm", 1.5, 4, false, heavy_tail},
    scenario{"moving hot spot", by_core, 1, 255, false, moving_hot_spot},
    scenario{"zipf inside", by_key, 0.99, 3, false, zipf_inside},
    scenario{"zipf outside", by_key, 0.99, 3, false, zipf_outside},
    scenario{"hot connection", "that connection's load, in even shares of a core", 1.5, 256, true,
             hot_connection},
    scenario{"exponential", by_connection, 0, 3, false, exponential},
    scenario{"overload", by_work, 1.2, 4, false, overload},
    scenario{"shedding", by_work, 2, 4, false, shedding},
    scenario{"background", by_work, 0.45, 4, false, background},
};

}  // namespace

load scenario::make(std::optional<double> skew, unsigned cores) const {
  if (skew > highest_skew) {
    throw std::invalid_argument(
        fmt::format("the skew of {} is {}, from 0 to {}", name, dial, highest_skew));
  }
  load made = shape(skew.value_or(usual_skew), cores);
  made.name = name;
  made.skew = skew.value_or(usual_skew);
  return made;
}

std::span<const scenario> all_scenarios() {
  return scenarios;
}

const scenario& find_scenario(std::string_view name) {
  std::string spaced = boost::trim_copy(std::string(name));
  std::ranges::replace_if(spaced, [](char each) { return each == '-' || each == '_'; }, ' ');
  for (const scenario& each : scenarios) {
    if (boost::iequals(spaced, each.name)) return each;
  }
  throw std::invalid_argument("names that --list shows, with commas between them");
}

double hot_share_for(double extra, unsigned cores) {
  return std::min((1 + extra) / cores, 1.0);
}

}  // namespace weft::compare
