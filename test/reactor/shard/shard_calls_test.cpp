#include <weft/reactor/foreign_ptr.hpp>
#include <weft/reactor/replicated.hpp>
#include <weft/reactor/runtime.hpp>
#include <weft/reactor/sharded.hpp>
#include "support/process.hpp"
#include "support/variants.hpp"

#include <functional>
#include <stdexcept>
#include <thread>

namespace weft::test {
namespace {

TEST_CASE("a suspending call is pinned to the shard, and gets the caller's deadline", "[reactor]") {
  on_all_variants([] {
    sharded<int> shards;
    const unsigned last = shards.size() - 1;
    const std::error_code error = with_timeout(100us, [&] {
      return shards.call_in_fiber(last, [&](int& own) {
        own = 1;
        const auto woken = sleep_until(never);
        EXPECT(&own == &shards.local());
        return woken.error();
      });
    });
    EXPECT_EQ(error, std::errc::timed_out);
    EXPECT_EQ(shards.call(last, [](int own) { return own; }), 1);  // what it did stays done
  });
}

int bounce(sharded<int>& shards, unsigned shard, int left) {
  return shards.call_in_fiber(shard % shards.size(), [&](int& own) {
    ++own;
    return left == 0 ? 0 : 1 + bounce(shards, shard + 1, left - 1);
  });
}

TEST_CASE("nested calls: floods from A to B to A neither deadlock nor pile up", "[reactor]") {
  on_main_variants([] {
    sharded<int> shards;
    const auto callers = static_cast<unsigned>(scaled(1000));
    in_parallel(callers, [&](unsigned index) {
      for (int round = 0; round < 3; ++round) {
        EXPECT_EQ(bounce(shards, index, 2), 2);
        counter_values totals;
        for (const counter_values& core : read_counters()) totals += core;
        // Each caller has three calls open at most. Read last, `spawned` may be a little ahead.
        const auto finished = totals[counter::fibers_finished];
        EXPECT(totals[counter::fibers_spawned] <= finished + 10UL * callers);
      }
    });
    EXPECT_EQ(shards.map_reduce([](int own) { return own; }, 0, std::plus()), 9 * callers);
  });
}

TEST_CASE("call_all and map_reduce reach every shard, and give values in shard order",
          "[reactor]") {
  on_all_variants([] {
    sharded<std::string> shards;
    shards.call_all([](std::string& own) { own = std::to_string(this_core()); });
    const auto copy = [](const std::string& own) { return own; };
    EXPECT_EQ(shards.map_reduce(copy, std::string(">"), std::plus()),
              std::string(">0123").substr(0, 1 + shards.size()));
    EXPECT_EQ(shards.call_all(copy).back(), std::to_string(shards.size() - 1));

    EXPECT_THROWS(std::range_error, shards.call_all([](std::string& own) {
      own.clear();
      if (this_core() == 0) throw std::range_error("first");
    }));
    EXPECT_EQ(shards.map_reduce(copy, std::string(), std::plus()), "");
  });
}

struct step {
  unsigned shard;
  int change;
  int seen = 0;
};

void run_steps(sharded<int>& shards, std::span<step> steps) {
  shards.call_batch(steps, std::mem_fn(&step::shard), [](int& own, step& each) {
    each.seen = own;
    own += each.change;
  });
}

TEST_CASE("a batch keeps each shard's order, and costs one message for each shard", "[reactor]") {
  const auto totals = run({{.cores = 4}}, [] {
    sharded<int> shards;
    std::vector<step> steps;
    steps.reserve(100);
    for (unsigned index = 0; index < 100; ++index) steps.push_back({1 + index % 2, 1});
    run_steps(shards, steps);
    for (std::size_t index = 0; index < steps.size(); ++index)
      EXPECT_EQ(steps[index].seen, index / 2);
    run_steps(shards, {});
    const auto refuse = [](int& /*own*/, step& /*each*/) { return result<void>(errc::too_long); };
    EXPECT_THROWS(std::system_error,
                  shards.call_batch(std::span(steps).first(1), std::mem_fn(&step::shard), refuse));
    steps.back().shard = 4;
    EXPECT_THROWS(std::out_of_range, run_steps(shards, steps));
  });
  CHECK(totals[counter::calls_answered] == 2 + 1);
}

TEST_CASE("property: batches are atomic to one another", "[reactor]") {
  on_all_variants([] {
    sharded<int> shards;
    const unsigned count = shards.size();
    in_parallel(8, [&](unsigned index) {
      for (unsigned round = 0; round < static_cast<unsigned>(scaled(200)); ++round) {
        std::array transfer{step{(index + round) % count, -3}, step{(index + 1) % count, 3}};
        run_steps(shards, transfer);
        EXPECT_EQ(shards.map_reduce([](int own) { return own; }, 0, std::plus()), 0);
      }
    });

    // Whoever has seen a batch on one shard sees it on the others, in later batches too.
    shards.call_all([](int& own) { own = 0; });
    in_parallel(4, [&](unsigned index) {
      int newest = 0;
      for (unsigned round = 0; round < static_cast<unsigned>(scaled(200)); ++round) {
        if (index == 0) shards.call_all([](int& own) { ++own; });
        std::array look{step{round % count, 0}};
        run_steps(shards, look);
        EXPECT(look[0].seen >= std::exchange(newest, look[0].seen));
      }
    });
  });
}

/// Counts its end, if that is on the core that made it.
struct homely {
  explicit homely(std::atomic<int>& count, foreign_ptr<homely>* inner = nullptr) : ended(count) {
    if (inner != nullptr) next = std::make_shared<foreign_ptr<homely>>(std::move(*inner));
  }
  homely(const homely&) = delete;
  homely& operator=(const homely&) = delete;
  ~homely() { ended += is_at_home() ? 1 : 100; }

  /// A borrower of the shard may destroy it, so the thread need not be the same.
  [[nodiscard]] bool is_at_home() const {
    return detail::core_within(runtime_id) && this_core() == maker;
  }

  std::atomic<int>& ended;
  std::uint64_t runtime_id = detail::current_cluster_id("homely");
  unsigned maker = this_core();
  std::shared_ptr<void> next;
};

TEST_CASE("a foreign pointer's object is destroyed at home, wherever it is dropped", "[reactor]") {
  for (const variant& each : all_variants()) {
    std::atomic<int> ended{0};
    run(each, [&] {
      const auto made_on = [&](unsigned core, foreign_ptr<homely>* inner = nullptr) {
        return spawn(on_core(core % core_count()),
                     [&] { return make_foreign<homely>(ended, inner); })
            .join();
      };
      EXPECT_EQ(made_on(1).owner(), 1 % core_count());
      std::jthread([held = made_on(1)]() mutable { held.reset(); }).join();
      // Each of these sends the next home, after the last fiber has ended.
      foreign_ptr<homely> chain = made_on(0);
      for (unsigned link = 1; link < 8; ++link) chain = made_on(link, &chain);
    });
    CHECK(ended == 10);
  }
}

TEST_CASE("a foreign pointer that outlives its runtime is destroyed on the spot", "[reactor]") {
  std::atomic<int> ended{0};
  runtime({.cores = 1}).run([&] { return make_foreign<homely>(ended); }).reset();
  CHECK(ended == 100);
  check_panics("make_foreign() is for pinned fibers",
               [] { spawn(mobile, [] { make_foreign<int>(); }).join(); });
}

TEST_CASE("replicated data never goes back in time, and a snapshot does not change", "[reactor]") {
  on_all_variants([] {
    replicated<std::vector<int>> shared({0, 0});
    const auto first = shared.get();
    constexpr int last = 30;
    const std::jthread publisher([&] {
      for (int version = 1; version <= last; ++version) {
        shared.publish({version, version});
        EXPECT_EQ(shared.get()->at(0), version);
      }
    });
    in_parallel(4, [&](unsigned /*index*/) {
      for (int seen = 0; seen < last; sleep_for(1us).value()) {
        const auto snapshot = shared.get();
        yield();
        EXPECT_EQ(snapshot->at(0), snapshot->at(1));
        EXPECT(snapshot->at(0) >= std::exchange(seen, snapshot->at(0)));
      }
    });
    EXPECT_EQ(first->at(0), 0);
  });
}

}  // namespace
}  // namespace weft::test
