// The runtime has no shared wheel to measure, so this builds one from the runtime's own parts. It
// is the one file of weft-compare that looks behind the public interface.
#include "compare/tradeoffs/trials.hpp"

#include <weft/core/detail/spin_lock.hpp>
#include <weft/core/detail/timer_wheel.hpp>
#include <weft/core/scope.hpp>
#include <weft/reactor/runtime.hpp>

#include <mutex>

namespace weft::compare {

double time_timer_wheels(unsigned cores, bool one_under_a_lock) {
  constexpr unsigned rounds = 500'000;
  struct alignas(detail::cache_line) guarded_wheel {
    explicit guarded_wheel(bool shared) : lock(shared) {}
    detail::optional_lock lock;
    detail::timer_wheel wheel;
  };
  guarded_wheel common(true);
  const auto work = [&] {
    const auto own = std::make_unique<guarded_wheel>(false);
    guarded_wheel& used = one_under_a_lock ? common : *own;
    const time_point deadline = now() + std::chrono::seconds(30);
    detail::timer_node timer;
    for (unsigned round = 0; round < rounds; ++round) {
      {
        const std::lock_guard hold(used.lock);
        used.wheel.arm(timer, deadline);
      }
      const std::lock_guard hold(used.lock);
      used.wheel.cancel(timer);
    }
  };
  return runtime({.cores = cores, .stall_after = {}}).run([&] {
    return time_each(rounds, [&] {
      with_scope([&](scope& fibers) {
        for (unsigned core = 0; core < cores; ++core) fibers.spawn(on_core(core), work);
      });
    });
  });
}

}  // namespace weft::compare
