#include <weft/core/scope.hpp>
#include <weft/reactor/blocking.hpp>
#include <weft/reactor/runtime.hpp>
#include <weft/reactor/simulation.hpp>
#include "support/variants.hpp"

#include <algorithm>

#include <functional>

namespace weft::test {
namespace {

std::vector<variant> stealing_variants() {
  std::vector<variant> variants = all_variants();
  std::erase_if(variants, [](const variant& each) {
    return each.settings.steal == steal_mode::off || each.settings.cores == 1 ||
           each.mobility == mobile;
  });
  return variants;
}

TEST_CASE("an idle core is woken to steal a backlog", "[steal]") {
  for (const variant& each : stealing_variants()) {
    const auto totals = run(each, [] {
      sleep_for(1ms).value();  // the other cores fall asleep
      std::atomic<int> moved{0};
      std::atomic<bool> ran_elsewhere{false};
      std::vector<task<>> backlog(4);
      for (task<>& fiber : backlog) {
        fiber = spawn(mobile, [&] {
          // Two, since a rescue could take the one in the LIFO slot.
          if (this_core() != 0 && ++moved == 2) ran_elsewhere = true;
        });
      }
      spin_until(ran_elsewhere);
      EXPECT_EQ(this_core(), 0);
    });
    CHECK(totals[counter::steals] > 0);
  }
}

TEST_CASE("a queue that overflows loses nothing", "[steal]") {
  for (const variant& each : stealing_variants()) {
    run(each, [] {
      std::vector<int> runs(sanitized() ? 600 : 3000);
      std::vector<task<>> fibers;
      fibers.reserve(runs.size());
      for (int& count : runs) {
        fibers.push_back(spawn(mobile, [&count] {
          yield();
          ++count;
        }));
      }
      for (task<>& fiber : fibers) fiber.join();
      EXPECT_EQ(std::ranges::count(runs, 1), runs.size());
    });
  }
}

TEST_CASE("eager thieves: handing over between two fibers wakes nobody", "[steal]") {
  for (const backend driver : backends()) {
    run({{.cores = 2, .steal = steal_mode::queue, .backend = driver}}, [] {
      const auto sleeps_of_core_1 = [] { return read_counters()[1][counter::sleeps]; };
      poll_until([&] { return sleeps_of_core_1() > 0; });
      const auto before = sleeps_of_core_1();
      for (int round = 0; round < scaled(10'000); ++round) spawn(mobile, [] {}).join();
      EXPECT_EQ(sleeps_of_core_1(), before);
    });
  }
}

TEST_CASE("steal against the rest: sleepers are cancelled from afar while thieves run", "[steal]") {
  counter_values totals;
  for (const variant& each : stealing_variants()) {
    totals += run(each, [] {
      for (int round = 0; round < scaled(20); ++round) {
        std::array<int, 32> resumed{};
        std::vector<task<>> sleepers;
        sleepers.reserve(resumed.size());
        for (std::size_t index = 0; index < resumed.size(); ++index) {
          sleepers.push_back(spawn(mobile, [&resumed, index] {
            spin_for(5us);
            static_cast<void>(sleep_for(index * 10us));
            ++resumed.at(index);
          }));
        }
        auto canceller = spawn(on_core(core_count() - 1), [&] {
          for (task<>& sleeper : sleepers) {
            sleeper.cancel();
            spin_for(8us);
          }
        });
        spin_for(round % 2 * 400us);
        canceller.join();
        for (task<>& sleeper : sleepers) sleeper.join();
        EXPECT_EQ(std::ranges::count(resumed, 1), resumed.size());
      }
    });
  }
  CHECK(totals[counter::steals] > 0);
}

TEST_CASE("steal against the rest: the last fibers are stolen during the stop", "[steal]") {
  for (const variant& each : stealing_variants()) {
    for (int round = 0; round < scaled(10); ++round) {
      std::atomic<int> ran{0};
      run(each, [&] {
        EXPECT(!is_mobile());
        spawn_detached([&] {
          static_cast<void>(sleep_until(never));
          spawn_detached(mobile, [&] { ++ran; });
          spawn_detached(mobile, [&] { ++ran; });
          spin_for(round * 20us);
        });
      });
      CHECK(ran == 2);
    }
  }
}

/// The longest that any of `count` mobile fibers, which only work and yield, waits for a turn.
duration longest_wait_under_overload(unsigned cores, steal_mode mode, unsigned count) {
  return simulation({.cores = cores, .steal = mode, .stack_size = 64 << 10}).run([&] {
    duration longest{};
    with_scope([&](scope& fibers) {
      for (unsigned index = 0; index < count; ++index) {
        fibers.spawn({.mobility = mobile, .core = index % cores}, [&] {
          for (int round = 0; round < 10; ++round) {
            burn(5us);
            const time_point before = now();
            yield();
            longest = std::max(longest, now() - before);
          }
        });
      }
    });
    return longest;
  });
}

TEST_CASE("under overload, no fiber waits much longer with stealing than without", "[steal]") {
  const unsigned count = sanitized() ? 1200 : 8000;
  for (const unsigned cores : {2U, 4U}) {
    const duration without = longest_wait_under_overload(cores, steal_mode::off, count);
    for (const steal_mode mode : {steal_mode::queue, steal_mode::on}) {
      CHECK(longest_wait_under_overload(cores, mode, count) < without * 5 / 4);
    }
  }
}

TEST_CASE("help comes from afar when all of a core's neighbours are busy", "[steal]") {
  for (const steal_mode mode : {steal_mode::queue, steal_mode::on}) {
    for (const unsigned cores : {9U, 64U, 130U}) {
      const duration longest = simulation({.cores = cores, .steal = mode}).run([mode] {
        // The first eight cores are all stuck, and one of them has ready fibers or a timer behind
        // it.
        duration waited{};
        const time_point start = now() + 1ms;
        with_scope([&](scope& fibers) {
          for (unsigned core = 0; core < 8; ++core) {
            fibers.spawn(on_core(core), [&, core] {
              sleep_until(start - (core == 3 ? 0us : 500us)).value();
              const auto note = [&] {
                if (mode == steal_mode::on) sleep_until(start + 300us).value();
                waited = std::max(waited, now() - start);
              };
              for (int count = 0; core == 3 && count < (mode == steal_mode::on ? 1 : 3); ++count) {
                fibers.spawn(spawn_options{.mobility = mobile},
                             count == 2 ? std::function<void()>([] {}) : note);
              }
              if (core == 3 && mode == steal_mode::on) yield();
              burn(20ms);
            });
          }
        });
        return waited;
      });
      INFO(to_string(mode) << " on " << cores);
      CHECK((longest > 0ns && longest < 2ms));
    }
  }
}

TEST_CASE("thieves leave most of a burst of empty fibers, and take their share of real ones",
          "[steal]") {
  const auto stolen_share = [](duration work) {
    constexpr int count = 4000;
    simulation machine({.cores = 2, .steal = steal_mode::queue},
                       {.costs = {.fiber_switch = 100ns, .steal = 100ns}, .jitter = {}});
    machine.run([work] {
      with_scope([work](scope& fibers) {
        for (int each = 0; each < count; ++each)
          fibers.spawn(spawn_options{.mobility = mobile}, [work] { burn(work); });
      });
    });
    return static_cast<double>(machine.last_run().counters[1][counter::fibers_finished]) / count;
  };
  CHECK(stolen_share(0ns) < 0.15);
  CHECK(stolen_share(5us) > 0.4);
}

TEST_CASE("two backlogs that begin together both get help", "[steal]") {
  for (std::uint64_t seed = 1; seed <= 12; ++seed) {
    const int started =
        simulation({.cores = 8, .steal = steal_mode::queue}, {.seed = seed}).run([] {
          const time_point start = now() + 1ms;
          int early = 0;
          with_scope([&](scope& fibers) {
            for (const unsigned core : {1U, 2U}) {
              fibers.spawn(on_core(core), [&, core] {
                sleep_until(start).value();
                for (unsigned count = 0; count < 2 * core; ++count) {
                  fibers.spawn(spawn_options{.mobility = mobile}, [&] {
                    early += now() < start + 5ms ? 1 : 0;
                    burn(20ms);
                  });
                }
                burn(20ms);
              });
            }
          });
          return early;
        });
    INFO("seed " << seed);
    CHECK(started >=
          3);  // Each core keeps one in its slot, and may keep one more that is no backlog.
  }
}

}  // namespace
}  // namespace weft::test
