// Shows how the traffic between cores' caches grows from 8 to 64 simulated cores under even load,
// and fails if it grows too much. It needs a library that was built with `-Dtransfers=true`.
#include <weft/weft.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <functional>
#include <random>

namespace {

using namespace std::chrono_literals;

constexpr unsigned connections_per_core = 16;
constexpr int requests_per_connection = 60;

/// Each request is received, calls a shard, works, and is answered. Some also call two shards as
/// one step, or run a fiber on another core. Together they keep the cores half busy.
void serve_requests(weft::sharded<long>& counts, unsigned seed) {
  std::mt19937 random(seed);
  const auto about = [&random](weft::duration mean) {
    return std::chrono::duration_cast<weft::duration>(mean *
                                                      std::exponential_distribution()(random));
  };
  const auto any_shard = [&] { return static_cast<unsigned>(random() % counts.size()); };
  weft::time_point arrival = weft::now();
  for (int request = 0; request < requests_per_connection; ++request) {
    arrival += about(230us * connections_per_core);
    weft::simulated_io(arrival).value();
    counts.call(any_shard(), [](long& count) { ++count; });
    if (request % 8 == 0) {
      counts.call_batch(std::array{any_shard(), any_shard()}, std::identity(),
                        [](long& count, unsigned /*shard*/) { ++count; });
    } else if (request % 8 == 4) {
      counts.call_in_fiber(any_shard(), [](long& count) { ++count; });
    }
    weft::burn(about(100us));
    weft::simulated_io(weft::now()).value();
  }
}

struct traffic {
  double transfers_per_request = 0;
  /// The most writes for each request, of a line that is written by more than one neighbourhood.
  double common_writes = 0;
};

traffic measure(unsigned cores, weft::steal_mode mode) {
  weft::simulation machine({.cores = cores, .steal = mode});
  machine.run([cores] {
    weft::sharded<long> counts;
    weft::with_scope([&](weft::scope& fibers) {
      for (unsigned each = 0; each < cores * connections_per_core; ++each) {
        fibers.spawn({.mobility = weft::mobile, .core = each % cores},
                     [&counts, each] { serve_requests(counts, each); });
      }
    });
  });

  const auto per_request = [cores](std::uint64_t count) {
    return static_cast<double>(count) / (cores * connections_per_core * requests_per_connection);
  };
  traffic found{per_request(machine.last_run().transfers)};
  fmt::print("{}, {} cores: {:.1f} transfers for each request. The busiest lines:\n",
             to_string(mode), cores, found.transfers_per_request);
  int listed = 0;
  for (const auto& line : machine.last_run().busiest_lines) {
    if (line.writers > 8)
      found.common_writes = std::max(found.common_writes, per_request(line.writes));
    if (++listed > 5) continue;
    fmt::print("  {:5.2f} transfers and {:5.2f} writes by {:2} cores, in {}\n",
               per_request(line.transfers), per_request(line.writes), line.writers,
               line.written_in);
  }
  return found;
}

}  // namespace

int main() {
  // A line that each core writes in its turn, such as an inbox, gets a 64th of the requests or so.
  constexpr double most_common_writes = 0.25;
  bool passed = true;
  for (const auto& [mode, most_growth] :
       {std::pair(weft::steal_mode::off, 1.5), std::pair(weft::steal_mode::on, 2.0)}) {
    const traffic few = measure(8, mode);
    const traffic many = measure(64, mode);
    const double growth = many.transfers_per_request / few.transfers_per_request;
    const bool good = few.transfers_per_request > 1 && growth <= most_growth &&
                      many.common_writes <= most_common_writes;
    fmt::print(
        "{}: {:.2f} times as many on 64 cores (at most {}), where no common line gets more than "
        "{:.2f} writes for each request (at most {}): {}\n\n",
        to_string(mode), growth, most_growth, many.common_writes, most_common_writes,
        good ? "passed" : "FAILED");
    passed &= good;
  }
  return passed ? 0 : 1;
}
