// How the C++ programs time a piece of work and report it. The Go and Rust peers do the same.
#pragma once

#include "common/statistics.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <string_view>
#include <vector>

namespace weft::bench {

using stopwatch = std::chrono::steady_clock;

inline constexpr int spawns_per_batch = 1000;
inline constexpr int burst_size = 10'000;
inline constexpr int yielding_fibers = 100;
inline constexpr int yields_per_fiber = 1000;
inline constexpr int round_trips_per_batch = 10'000;

/// One line of what weft-bench reads from a measuring program.
inline void print_figure(std::string_view name, double value) {
  fmt::print("{} {}\n", name, value);
}

/// Repeats `batch`, which does `operations` of something, for a fifth of `length` to warm up and
/// then for `length`. Prints the time that one operation took.
void time_batches(stopwatch::duration length, int operations, const auto& batch) {
  const auto repeat_for = [&](stopwatch::duration span) {
    const auto start = stopwatch::now();
    for (double done = operations;; done += operations) {
      batch();
      const std::chrono::duration<double, std::nano> taken = stopwatch::now() - start;
      if (taken >= span) return taken.count() / done;
    }
  };
  repeat_for(length / 5);
  print_figure("ns", repeat_for(length));
}

/// Calls `sleep(100 µs)` again and again for `length`, and prints how long that took.
void time_sleeps(stopwatch::duration length, const auto& sleep) {
  constexpr std::chrono::microseconds asked(100);
  std::vector<double> taken;
  const auto end = stopwatch::now() + length;
  do {
    const auto start = stopwatch::now();
    sleep(asked);
    taken.push_back(tools::in_microseconds(stopwatch::now() - start));
  } while (stopwatch::now() < end);
  const auto is_early = [&](double each) { return each < tools::in_microseconds(asked); };
  print_figure("median_us", tools::percentile(taken, 0.5));
  print_figure("early", static_cast<double>(std::ranges::count_if(taken, is_early)));
}

}  // namespace weft::bench
