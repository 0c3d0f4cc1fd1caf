// What stealing costs where it does not help, and how soon it notices where it does. All of these
// run in virtual time.
#include <weft/core/scope.hpp>
#include <weft/reactor/runtime.hpp>
#include <weft/reactor/simulation.hpp>
#include "support/variants.hpp"

#include <random>

namespace weft::test {
namespace {

/// How long a mobile fiber waits for its timer while its core is stuck for 10 ms.
duration wait_behind_stall() {
  return spawn(spawn_options{.mobility = mobile},
               [] {
                 sleep_for(1us).value();  // The stall then has a turn to itself.
                 const time_point start = now();
                 const task<> staller = spawn(on_core(this_core()), [] { burn(10ms); });
                 sleep_for(20us).value();
                 return now() - start;
               })
      .join();
}

/// Serves `rate` requests a second of `work` each on the calling core, until it is cancelled.
void serve_poisson_requests(double rate, duration work, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  std::exponential_distribution gap(rate);
  for (time_point due = now(); simulated_io(due); burn(work)) {
    due += std::chrono::duration_cast<duration>(std::chrono::duration<double>(gap(random)));
  }
}

/// Runs `body` beside `connections(core)` mobile fibers on each core, which serve such requests.
void under_requests(double rate, duration work, const auto& connections, body_ref body) {
  with_scope([&](scope& fibers) {
    for (unsigned core = 0; core < core_count(); ++core) {
      for (unsigned index = 0; index < connections(core); ++index) {
        fibers.spawn({.mobility = mobile, .core = core},
                     [=] { serve_poisson_requests(rate, work, core * 100 + index); });
      }
    }
    body();
    fibers.cancel();
  });
}

TEST_CASE("the first stall after a quiet spell is rescued within 2 ms, and the next at once",
          "[steal]") {
  for (const unsigned cores : {2U, 3U, 20U}) {
    for (unsigned phase = 0; phase < 12; ++phase) {
      INFO(cores << " cores, phase " << phase);
      simulation({.cores = cores, .steal = steal_mode::on}, {.seed = phase}).run([phase] {
        const auto stall_twice = [phase] {
          sleep_for(10ms + phase * 150us).value();
          const duration first = wait_behind_stall();
          EXPECT(first > 1ms && first < 2ms);
          sleep_for(30ms).value();
          EXPECT(wait_behind_stall() < 300us);
        };
        stall_twice();
        sleep_for(2s).value();  // By then the alert is over.
        under_requests(500, 30us, [](unsigned /*core*/) { return 2U; }, stall_twice);
      });
      CHECK(check_findings() == 4);
    }
  }
}

TEST_CASE("under light, even load the cores wake no more often with on than with off", "[steal]") {
  const auto sleeps = [](steal_mode mode) {
    simulation machine({.cores = 2, .steal = mode}, {.jitter = {}});
    machine.run([] {
      under_requests(
          100, 30us, [](unsigned /*core*/) { return 15U; }, [] { sleep_for(500ms).value(); });
    });
    const auto& cores = machine.last_run().counters;
    return static_cast<double>(cores[0][counter::sleeps] + cores[1][counter::sleeps]);
  };
  CHECK(sleeps(steal_mode::on) < 1.05 * sleeps(steal_mode::off));
}

TEST_CASE("batches of brief requests are stolen from a saturated core, and not under even load",
          "[steal]") {
  // This returns each core's counters after the cores have learnt what the load is, and at the end.
  const auto serve_with = [](unsigned on_second_core) {
    simulation machine({.cores = 2, .steal = steal_mode::on}, {.costs = {.io = 5us}, .jitter = {}});
    std::vector<counter_values> settled;
    machine.run([&] {
      const auto connections = [&](unsigned core) {
        return core == 0 ? 100 - on_second_core : on_second_core;
      };
      under_requests(1500, 2us, connections, [&] {
        sleep_for(300ms).value();
        settled = read_counters();
        sleep_for(100ms).value();
      });
    });
    return std::pair(settled, machine.last_run().counters);
  };
  const auto [settled, even] = serve_with(50);
  const auto steals = [](const auto& cores) {
    return cores[0][counter::steals] + cores[1][counter::steals];
  };
  CHECK(500 * (steals(even) - steals(settled)) < even[0][counter::io_finished]);
  const auto hot = serve_with(0).second;
  CHECK(4 * hot[1][counter::io_finished] > hot[0][counter::io_finished]);
}

/// After batches of brief requests on both cores, ten fibers wake at once on one, and each runs
/// `work(its place in line)`. 1 ms later the mode becomes `next`. Returns how many of the fibers
/// began more than `patience` late.
int late_in_batch(steal_mode mode, steal_mode next, duration patience, const auto& work) {
  int late = 0;
  simulation({.cores = 2, .steal = mode}, {.costs = {.io = 1us}, .jitter = {}}).run([&] {
    const time_point start = now();
    const time_point due = start + 200300us;
    int begun = 0;
    with_scope([&](scope& fibers) {
      for (unsigned each = 0; each < 40; ++each) {
        fibers.spawn({.mobility = mobile, .core = each % 2}, [&] {
          for (time_point tick = start; tick < due; tick += 500us) {
            simulated_io(tick).value();
            burn(2us);
          }
        });
      }
      fibers.spawn(on_core(1), [&] {
        sleep_until(due + 1ms).value();
        set_steal_mode(next);
      });
      sleep_for(100100us).value();
      for (int each = 0; each < 10; ++each) {
        fibers.spawn({.mobility = mobile}, [&] {
          simulated_io(due).value();
          if (now() > due + patience) ++late;
          work(begun++);
        });
        yield();
      }
    });
  });
  return late;
}

TEST_CASE("after brief, even load, a batch that waits behind a stall is still shared", "[steal]") {
  const auto stall = [](int place) { burn(place == 0 ? 50ms : 0ms); };
  CHECK(late_in_batch(steal_mode::on, steal_mode::on, 2ms, stall) == 0);
  // With `queue`, the last fiber is no backlog, and may have to wait.
  CHECK(late_in_batch(steal_mode::queue, steal_mode::queue, 2ms, stall) <= 1);
  CHECK(late_in_batch(steal_mode::on, steal_mode::queue, 2ms, stall) <= 1);
}

TEST_CASE("after brief, even load, a batch of slower requests is soon shared", "[steal]") {
  // None is slow enough for an alert. Alone, the core would begin the last after 3.6 ms.
  CHECK(late_in_batch(steal_mode::on, steal_mode::on, 2600us, [](int /*place*/) { burn(400us); }) ==
        0);
}

TEST_CASE("a cluster that has gone idle sets no alarm, also after a stall", "[steal]") {
  // A simulation reports a deadlock only once nothing at all is due.
  simulation machine({.cores = 2, .steal = steal_mode::on}, {.time_limit = 100ms});
  try {
    machine.run([] {
      wait_behind_stall();
      std::ignore = sleep_until(never);
    });
    FAIL("the simulation ended");
  } catch (const deadlock& found) {
    CHECK(std::string_view(found.what()).starts_with("deadlock: every fiber waits"));
  }
}

}  // namespace
}  // namespace weft::test
