#include "stalled_sleep.hpp"

#include <weft/core/spawn.hpp>
#include <weft/core/this_fiber.hpp>
#include <weft/reactor/runtime.hpp>

namespace weft::compare {

duration measure_stalled_sleep(const config& settings) {
  using namespace std::chrono_literals;
  const auto stall = [] {
    for (const time_point until = now() + 300ms; now() < until;) {
    }
  };
  const auto sleeper = [&] {
    // Pinned to this core, so it starts as soon as this fiber sleeps.
    auto staller = spawn(on_core(this_core()), stall);
    const time_point start = now();
    sleep_for(20ms).value();
    return now() - start;
  };
  return runtime(settings).run([&] { return spawn(mobile, sleeper).join(); });
}

}  // namespace weft::compare
