// What no runtime can beat: a bare context switch, and a cache line's trip to another CPU and back.
#include "common/machine.hpp"
#include "peer_main.hpp"

#include <boost/context/fiber.hpp>

#include <atomic>
#include <cstdint>
#include <thread>

namespace weft::bench {
namespace {

void context_switch(stopwatch::duration length) {
  using boost::context::fiber;
  bool finished = false;
  fiber other([&](fiber&& caller) {
    while (!finished) caller = std::move(caller).resume();
    return std::move(caller);
  });
  time_batches(length, 2 * round_trips_per_batch, [&] {
    for (int each = 0; each < round_trips_per_batch; ++each) other = std::move(other).resume();
  });
  finished = true;
  other = std::move(other).resume();
}

/// Each thread waits for its turn and hands it over. Nothing else is ordered by the word.
void cache_line(stopwatch::duration length) {
  enum class turn : std::uint8_t { first, second, finished };
  // Two lines, since the processor may fetch them in pairs.
  struct alignas(128) {
    std::atomic<turn> word{turn::first};
  } line;
  constexpr auto relaxed = std::memory_order_relaxed;

  const std::vector<unsigned> cpus = tools::usable_cpus();
  if (cpus.size() < 2) throw std::runtime_error("this needs two CPUs");
  tools::run_only_on({cpus[1]});
  const std::jthread second([&word = line.word] {
    for (turn seen = turn::first; seen != turn::finished; seen = word.load(relaxed)) {
      if (seen == turn::second) word.store(turn::first, relaxed);
    }
  });
  tools::run_only_on({cpus[0]});
  time_batches(length, round_trips_per_batch, [&word = line.word] {
    for (int each = 0; each < round_trips_per_batch; ++each) {
      word.store(turn::second, relaxed);
      while (word.load(relaxed) != turn::first) {
      }
    }
  });
  line.word.store(turn::finished, relaxed);
}

}  // namespace
}  // namespace weft::bench

int main(int argc, char** argv) {
  using namespace weft::bench;
  return peer_main(argc, argv, {{"switch", context_switch}, {"cache-line", cache_line}});
}
