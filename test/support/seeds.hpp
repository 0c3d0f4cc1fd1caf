// Random programs on the simulated driver. Each seed picks the settings, the program and its
// schedule. WEFT_TEST_SEEDS=FIRST-LAST runs other seeds than the usual few hundred.
#pragma once

#include <weft/reactor/runtime.hpp>
#include <weft/reactor/simulation.hpp>
#include "variants.hpp"

#include <array>
#include <cstdlib>
#include <optional>
#include <random>
#include <sstream>

namespace weft::test {

inline std::pair<std::uint64_t, std::uint64_t> seeds_to_run() {
  std::pair<std::uint64_t, std::uint64_t> range(1, sanitized() || emulated() ? 100 : 500);
  // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread is running
  if (const char* chosen = std::getenv("WEFT_TEST_SEEDS")) {
    char dash = 0;
    REQUIRE(std::istringstream(chosen) >> range.first >> dash >> range.second);
  }
  return range;
}

/// With two seeds in three, a program keeps to the default group.
inline scheduling_group any_group(std::uint64_t seed, std::mt19937_64& random) {
  if (seed % 3 != 0) return default_group;
  return std::array{default_group, background_group, scheduling_group("few", {.shares = 10}),
                    scheduling_group("many", {.shares = 1000})}
      .at(random() % 4);
}

/// Changes the steal mode at random moments, some hundreds of times or until it is cancelled.
inline void switch_modes_at_random(std::uint64_t seed) {
  std::mt19937_64 random(seed);
  for (int switches = 0; switches < 200; ++switches) {
    if (!sleep_for(1us * (1 << random() % 10))) return;
    set_steal_mode(steal_modes().at(random() % steal_modes().size()));
  }
}

/// Runs `Program(seed).run()` for each seed. With every other seed, the steal mode keeps changing.
/// Returns the sum of all counters, unless the seeds were
/// too few to take every path.
template <class Program>
std::optional<counter_values> run_each_seed() {
  const auto [first, last] = seeds_to_run();
  counter_values totals;
  for (std::uint64_t seed = first; seed <= last; ++seed) {
    INFO(fmt::format("to run it alone: WEFT_TEST_SEEDS={0}-{0}", seed));
    std::mt19937_64 random(~seed);
    const config settings{.cores = std::array{1U, 2U, 2U, 3U, 4U, 9U}.at(random() % 6),
                          .steal = steal_modes().at(random() % steal_modes().size()),
                          .chaos = random() % 3 == 0,
                          .lifo_slot = random() % 4 != 0,
                          .spin = random() % 2 * 10us,
                          .switchable = seed % 2 == 0};
    simulation cores(settings,
                     {.seed = seed,
                      .costs = random() % 4 == 0 ? simulated_costs::none() : simulated_costs(),
                      .jitter = 1us * (1 << random() % 9),
                      .time_limit = 60s});
    Program program(seed);
    cores.run([&] {
      task<> switcher;
      if (settings.switchable) switcher = spawn(mobile, [seed] { switch_modes_at_random(seed); });
      program.run();
    });

    check_findings();
    for (const counter_values& core : cores.last_run().counters) totals += core;
    REQUIRE(totals[counter::io_finished] == totals[counter::io_started]);
    REQUIRE(totals[counter::posts_run] == totals[counter::posts_sent]);
  }
  return last - first < 99 ? std::nullopt : std::optional(totals);
}

}  // namespace weft::test
