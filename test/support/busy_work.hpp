// Fibers that always have more to do, for tests in virtual time.
#pragma once

#include <weft/core/task_set.hpp>
#include <weft/reactor/simulation.hpp>
#include "variants.hpp"

#include <functional>

namespace weft::test {

/// Runs `body` on that many virtual cores, once in each steal mode.
inline void simulate_each_mode(unsigned cores, body_ref body) {
  for (const steal_mode mode : steal_modes()) {
    INFO(fmt::format("{} cores, --steal {}", cores, to_string(mode)));
    simulation({.cores = cores, .steal = mode}, {.jitter = {}, .time_limit = 60s}).run(body);
    REQUIRE(check_findings() > 0);
  }
}

/// Its fibers repeat a step of work until it is destroyed.
class busy_work {
 public:
  static constexpr duration step = 10us;

  /// `where(body)` must call `body`, which is one step.
  using place = std::function<void(body_ref)>;

  void add(const spawn_options& options, place where = [](body_ref body) { body(); }) {
    fibers_.spawn(options, [this, where = std::move(where)] {
      for (; check_cancelled(); maybe_yield()) {
        where([this] {
          burn(step);
          done += step;
        });
      }
    });
  }

  void add_on_each_core(scheduling_group group) {
    for (unsigned core = 0; core < core_count(); ++core) add({.core = core, .group = group});
  }

  duration done{};

 private:
  task_set<> fibers_;
};

/// Lets the fibers settle for `span`, and returns the part of all cores' time that each then works
/// for in as long again.
inline std::vector<double> shares_of(std::initializer_list<busy_work*> all, duration span) {
  sleep_for(span).value();
  for (busy_work* each : all) each->done = {};
  const time_point start = now();
  sleep_for(span).value();
  std::vector<double> shares;
  for (const busy_work* each : all)
    shares.push_back(1.0 * each->done / (now() - start) / core_count());
  return shares;
}

}  // namespace weft::test

#define EXPECT_WITHIN(value, lowest, highest)                     \
  weft::test::expect((value) >= (lowest) && (value) <= (highest), \
                     fmt::format("{} is {}", #value, value), __FILE__, __LINE__)
