#include <weft/reactor/foreign_ptr.hpp>
#include <weft/reactor/sharded.hpp>
#include <weft/reactor/simulation.hpp>
#include "support/variants.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <numeric>
#include <random>

namespace weft::test {
namespace {

using call_log = std::vector<unsigned>;

/// Whether one order of all the calls agrees with the log of every shard.
bool have_one_order(std::vector<call_log> logs) {
  std::map<unsigned, std::size_t> shards_of_call;
  for (call_log& each : logs) {
    for (const unsigned call : each) ++shards_of_call[call];
    std::ranges::reverse(each);
  }
  // A call can come next once it is the next on all of its shards.
  for (bool progress = true; std::exchange(progress, false);) {
    for (const call_log& each : logs) {
      if (each.empty()) continue;
      const unsigned call = each.back();
      const auto has_it_next = [call](const call_log& log) {
        return !log.empty() && log.back() == call;
      };
      if (std::cmp_less(std::ranges::count_if(logs, has_it_next), shards_of_call[call])) continue;
      for (call_log& log : logs) {
        if (has_it_next(log)) log.pop_back();
      }
      progress = true;
    }
  }
  return std::ranges::all_of(logs, &call_log::empty);
}

void call_random_shards(unsigned fibers, unsigned calls_each) {
  sharded<call_log> logs;
  in_parallel(fibers, [&](unsigned index) {
    std::minstd_rand random(index + 1);
    for (unsigned count = 0; count < calls_each; ++count) {
      std::vector<unsigned> shards(logs.size());
      std::iota(shards.begin(), shards.end(), 0U);
      std::ranges::shuffle(shards, random);
      shards.resize(1 + random() % std::min(logs.size(), 4U));
      logs.call_batch(shards, std::identity(),
                      [call = index * calls_each + count](call_log& log, unsigned /*shard*/) {
                        log.push_back(call);
                      });
    }
  });
  EXPECT(have_one_order(logs.call_all([](const call_log& log) { return log; })));
}

TEST_CASE("calls to overlapping sets of shards have one order", "[reactor]") {
  CHECK(!have_one_order({{1, 2}, {2, 3}, {3, 1}}));
  on_main_variants([] { call_random_shards(12, static_cast<unsigned>(scaled(200))); });
  for (std::uint64_t seed = 1; seed <= 3; ++seed) {
    simulation({.cores = 16, .steal = steal_modes().at(seed % steal_modes().size())},
               {.seed = seed})
        .run([] { call_random_shards(64, 10); });
  }
  check_findings();
}

TEST_CASE("a call that begins after another has had an effect comes after it", "[reactor]") {
  on_main_variants([] {
    sharded<int> versions;
    const int last = scaled(1000);
    in_parallel(4, [&](unsigned index) {
      for (int version = 1; index == 0 && version <= last; ++version) {
        versions.call_all([version](int& own) { own = version; });
      }
      for (int seen = 0, step = 0; seen < last; ++step) {
        versions.call_batch(std::array{(index + static_cast<unsigned>(step)) % versions.size()},
                            std::identity(), [&seen](int own, unsigned /*shard*/) {
                              if (own < seen) EXPECT_EQ(own, seen);
                              seen = own;
                            });
      }
    });
    EXPECT_EQ(versions.call(0, [](int own) { return own; }), last);
  });
}

TEST_CASE("a batch of calls or replies does not wait for its sender to come unstuck", "[reactor]") {
  for (const backend driver : backends()) {
    run({{.cores = 2, .backend = driver}}, [] {
      constexpr int callers = 20;
      sharded<int> counts;
      std::atomic<bool> all_called{false};
      std::atomic<int> answered{0};
      std::atomic<bool> all_answered{false};
      // These run one after another, and the last of them holds the core.
      std::vector<task<>> fibers;
      fibers.reserve(callers);
      for (int each = 0; each < callers; ++each) {
        fibers.push_back(spawn([&] {
          counts.call(1, [&](int& count) { all_called = ++count == callers; });
          all_answered = ++answered == callers;
        }));
      }
      fibers.push_back(spawn([&] {
        yield();
        // This call comes last, and holds the other core until the replies before it have come.
        auto holding =
            spawn([&] { counts.call(1, [&](int& /*count*/) { spin_until(all_answered); }); });
        spin_until(all_called);
        holding.join();
      }));
      for (task<>& each : fibers) each.join();
      EXPECT_EQ(answered.load(), callers);
    });
  }
}

TEST_CASE("a call comes after the foreign pointers that its fiber has dropped", "[reactor]") {
  on_main_variants([] {
    struct counted {
      explicit counted(int& count) : alive(count) { ++alive; }
      counted(const counted&) = delete;
      counted& operator=(const counted&) = delete;
      ~counted() { --alive; }
      int& alive;
    };
    sharded<std::array<int, 8>> counts;
    in_parallel(16, [&](unsigned index) {
      // Those on core 0 call at once, so that their calls share batches.
      for (int round = 0; index % 2 == 0 && round < scaled(100); ++round) {
        auto held = counts.call(1, [&](auto& own) {
          spin_for(5us);
          return make_foreign<counted>(own[index / 2]);
        });
        spin_for(std::chrono::microseconds(round % 8));
        held.reset();
        EXPECT_EQ(counts.call(1, [&](const auto& own) { return own[index / 2]; }), 0);
      }
    });
  });
}

}  // namespace
}  // namespace weft::test
