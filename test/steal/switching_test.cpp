// Changing the steal mode while a runtime runs. The random programs of the reactor's tests also run
// under seeded changes.
#include <weft/core/scope.hpp>
#include <weft/reactor/blocking.hpp>
#include <weft/reactor/partitioned.hpp>
#include <weft/reactor/runtime.hpp>
#include <weft/reactor/sharded.hpp>
#include <weft/reactor/simulation.hpp>
#include "support/sockets.hpp"
#include "support/variants.hpp"

#include <numeric>
#include <random>
#include <thread>

namespace weft::test {
namespace {

/// Counts of every way in which work can leave its core.
std::uint64_t moves_so_far() {
  counter_values totals;
  for (const counter_values& core : read_counters()) totals += core;
  std::uint64_t moves = 0;
  for (const counter each : {counter::steals, counter::rescued_ready, counter::rescued_timers,
                             counter::rescued_completions, counter::rescued_calls,
                             counter::calls_borrowed, counter::partition_steals, counter::pokes}) {
    moves += totals[each];
  }
  return moves;
}

/// Returns once every core has polled, and so follows the mode that was last set.
void let_all_cores_follow() {
  for (unsigned core = 0; core < core_count(); ++core) {
    spawn(on_core(core), [] { sleep_for(1us).value(); }).join();
  }
}

/// Shards and partitions that count the rounds of `work`.
struct ledgers {
  /// Uses each thing that stealing can move. A round is now and then long enough for a rescue.
  void work(unsigned round) {
    burn(round % 16 == 0 ? 700us : 20us);
    shards.call(round % core_count(), [](long& count) { ++count; });
    parts.call(round, [](long& count) { ++count; });
    if (round % 8 == 0) parts.call_all([](long& count) { count += 1000; });
    if (round % 8 == 1) blocking([] {}).value();
    sleep_for(round % 4 * 10us).value();
  }

  sharded<long> shards;
  partitioned<long> parts{partition_options{.count = 8}};
};

TEST_CASE("thousands of switches under load lose, double and strand nothing", "[steal]") {
  for (variant each : main_variants()) {
    if (each.mobility == pinned && !each.settings.chaos) continue;
    INFO(each.name());
    each.settings.switchable = true;
    runtime cores(each.settings);
    cores.start();
    std::atomic<bool> enough{false};
    std::atomic<long> rounds{0};
    std::atomic<long> calls_to_all{0};
    auto load = cores.submit({.mobility = each.mobility}, [&] {
      ledgers books;
      in_parallel(8, [&](unsigned index) {
        auto [near, far] = connected_pair();
        const task<> echo = spawn([&peer = far] {
          for (std::array<char, 1> byte{}; peer.read_some(byte);)
            std::ignore = peer.write_all({byte.data(), 1});
        });
        for (unsigned round = index; !enough; ++round, ++rounds) {
          std::array byte{static_cast<char>(round)};
          near.write_all({byte.data(), 1}).value();
          books.work(round);
          near.read_some(byte).value();
          EXPECT_EQ(byte[0], static_cast<char>(round));
          if (round % 8 == 0) ++calls_to_all;
        }
      });
      const auto value = [](long count) { return count; };
      EXPECT_EQ(books.shards.map_reduce(value, 0L, std::plus()), rounds.load());
      EXPECT_EQ(books.parts.map_reduce(value, 0L, std::plus()), rounds + 8000 * calls_to_all);
    });
    std::mt19937 random(each.settings.cores);
    for (int switches = 0; switches < scaled(600) || rounds < 100; ++switches) {
      cores.set_steal_mode(steal_modes().at(random() % 3));
      std::this_thread::sleep_for(random() % 4 * 50us);
    }
    enough = true;
    load.get();
    CHECK(check_findings() > 100);
  }
}

TEST_CASE("after a switch to off nothing moves, and after one to on it does again", "[steal]") {
  const auto program = [] {
    ledgers books;
    const auto run_hot_core = [&](bool must_stay) {
      with_scope([&](scope& fibers) {
        for (unsigned index = 0; index < 12; ++index) {
          fibers.spawn(spawn_options{.mobility = mobile}, [&, index] {
            for (unsigned round = index; round < index + 8; ++round) {
              books.work(round);
              if (must_stay) EXPECT_EQ(this_core(), 0U);
            }
          });
        }
      });
    };
    const auto cores_of_partitions = [&] {
      std::vector<unsigned> cores(40);
      for (unsigned key = 0; key < cores.size(); ++key) {
        cores[key] = books.parts.call(key, [](long& /*count*/) { return this_core(); });
      }
      return cores;
    };
    const std::vector<unsigned> homes = cores_of_partitions();
    EXPECT(std::ranges::max(homes) > 0);
    for (const steal_mode mode : {steal_mode::on, steal_mode::queue, steal_mode::on}) {
      const std::uint64_t before = moves_so_far();
      set_steal_mode(mode);
      EXPECT(current_steal_mode() == mode);
      while (moves_so_far() == before) run_hot_core(false);

      set_steal_mode(steal_mode::off);
      let_all_cores_follow();
      const std::uint64_t at_switch = moves_so_far();
      run_hot_core(true);
      EXPECT(cores_of_partitions() == homes);
      EXPECT_EQ(moves_so_far(), at_switch);
    }
  };
  for (const backend driver : backends()) {
    run({.settings = {.cores = 2, .backend = driver, .switchable = true}}, program);
  }
  for (unsigned seed = 1; seed <= 20; ++seed) {
    simulation({.cores = 2 + seed % 9, .switchable = true}, {.seed = seed, .time_limit = 10s})
        .run(program);
    check_findings();
  }
}

TEST_CASE("a partition that is never free goes home after a switch to off", "[steal]") {
  for (unsigned seed = 1; seed <= 30; ++seed) {
    simulation({.cores = 3, .steal = steal_mode::on}, {.seed = seed, .time_limit = 10s})
        .run([seed] {
          partitioned<unsigned> only(partition_options{.count = 1});
          const auto count_if_away = [seed](unsigned& away) {
            burn(seed % 2 == 0 ? 100us : 1us);
            if (this_core() != 0) ++away;
          };
          with_scope([&](scope& fibers) {
            for (unsigned index = 0; index < 9; ++index) {
              fibers.spawn({.mobility = mobile, .core = index % 3}, [&, index] {
                while (check_cancelled())
                  index == 4 ? only.call_all(count_if_away) : only.call(1, count_if_away);
              });
            }
            const auto calls_away = [&] {
              return only.read(1, [](unsigned away) { return away; });
            };
            while (calls_away() == 0) sleep_for(seed * 30us).value();
            set_steal_mode(steal_mode::off);
            let_all_cores_follow();
            const unsigned at_switch = calls_away();
            sleep_for(3ms).value();
            EXPECT_EQ(calls_away(), at_switch);
            fibers.cancel();
          });
        });
    CHECK(check_findings() > 0);
  }
}

TEST_CASE("a fiber that turns stealing on can be rescued from at once", "[steal]") {
  for (const backend driver : backends()) {
    for (const steal_mode first : {steal_mode::off, steal_mode::queue}) {
      run({.settings = {.cores = 2,
                        .steal = first,
                        .backend = driver,
                        .switchable = first == steal_mode::off}},
          [] {
            auto [near, far] = connected_pair();
            std::atomic<bool> done{false};
            const task<> reader = spawn(spawn_options{.mobility = mobile}, [&, &peer = far] {
              std::array<char, 1> byte{};
              EXPECT(peer.read_some(byte));
              done = true;
            });
            yield();
            set_steal_mode(steal_mode::on);
            EXPECT_EQ(::send(near.native_handle(), "x", 1, 0), 1);
            spin_until(done);
          });
    }
  }
}

TEST_CASE("a runtime that cannot be switched says what it lacks", "[steal]") {
  runtime cores({.cores = 2});
  CHECK_THROWS_WITH(cores.set_steal_mode(steal_mode::on),
                    "cannot set the steal mode of a runtime that is not running");
  cores.start();
  cores.set_steal_mode(steal_mode::off);
  // The fiber reads the message itself. ThreadSanitizer cannot see libstdc++ count the references
  // to an exception that two threads hold, and would report its destruction as a race.
  const std::string refusal = cores.run([]() -> std::string {
    try {
      set_steal_mode(steal_mode::queue);
      return "none";
    } catch (const std::logic_error& refused) {
      return refused.what();
    }
  });
  CHECK(refusal ==
        "a runtime that starts with stealing off can turn it on only with "
        "config::switchable or --weft-admin");
  CHECK(cores.current_steal_mode() == steal_mode::off);
}

}  // namespace
}  // namespace weft::test
