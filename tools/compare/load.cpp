#include "load.hpp"

#include <fmt/core.h>

#include <random>

namespace weft::compare {

std::vector<load> built_in_loads() {
  const request_class medium{"all", 1, "/spin?us=200"};
  const request_class lengthy{"long", 0.005, "/spin?us=5000"};
  return {
      {"balanced", "4,500 requests/s of 200 µs, spread evenly", 4500, std::nullopt, {medium}},
      // Near saturation a queue takes long to reach its full length.
      {"hot core", "the same, 90% of them over one core's connections", 4500, 0.9, {medium}, 2},
      // With rescue, its tail depends on how often two long requests meet, which is rare.
      {"stuck core",
       "4,000 requests/s, 99.5% of 20 µs and 0.5% of 5 ms",
       4000,
       std::nullopt,
       {{"short", 0.995, "/spin?us=20"}, lengthy},
       4},
      {"stuck shard",
       "the same, but the short requests call a shard",
       4000,
       std::nullopt,
       {{"short", 0.995, "/count/key{}"}, lengthy}},
  };
}

schedule plan(const load& offered, duration length, unsigned cores, std::uint64_t seed) {
  constexpr unsigned fewest_connections = 128;
  const unsigned per_core = (fewest_connections + cores - 1) / cores;

  std::vector<double> class_shares;
  class_shares.reserve(offered.classes.size());
  for (const request_class& each : offered.classes) class_shares.push_back(each.share);
  std::vector<double> core_shares(cores, 1);
  if (offered.hot_share && cores > 1) {
    core_shares.assign(cores, (1 - *offered.hot_share) / (cores - 1));
    core_shares[0] = *offered.hot_share;
  }

  std::mt19937_64 random(seed);
  std::exponential_distribution gap(offered.requests_per_second);
  std::discrete_distribution<std::size_t> pick_class(class_shares.begin(), class_shares.end());
  std::discrete_distribution<unsigned> pick_core(core_shares.begin(), core_shares.end());
  std::uniform_int_distribution<unsigned> pick_connection(0, per_core - 1);
  std::uniform_int_distribution<unsigned> pick_key(0, 999);

  schedule planned{.connections = per_core * cores, .requests = {}};
  for (std::chrono::duration<double> at(gap(random)); at < length;
       at += std::chrono::duration<double>(gap(random))) {
    const std::size_t kind = pick_class(random);
    const unsigned core = pick_core(random);
    const unsigned connection = core + cores * pick_connection(random);
    planned.requests.push_back(
        {.at = std::chrono::duration_cast<duration>(at),
         .connection = connection,
         .kind = kind,
         .target = fmt::format(fmt::runtime(offered.classes[kind].target), pick_key(random))});
  }
  return planned;
}

}  // namespace weft::compare
