// How scheduling groups divide the cores, in virtual time.
#include <weft/weft.hpp>
#include "support/busy_work.hpp"

namespace weft::test {
namespace {

/// Under a sanitizer, 64 take minutes.
unsigned many_cores() {
  return sanitized() ? 3 : 64;
}

bool steals() {
  return current_steal_mode() != steal_mode::off;
}

void expect_ratio(const std::vector<double>& shares, double wanted) {
  EXPECT_WITHIN(shares[1] / shares[0], wanted * 0.95, wanted * 1.05);
}

TEST_CASE("busy groups divide each core by their shares, which can change", "[core]") {
  for (const unsigned cores : {1U, 2U, many_cores()}) {
    simulate_each_mode(cores, [] {
      const scheduling_group large("large", {.shares = 300});
      busy_work first;
      busy_work second;
      for (int each = 0; each < 3; ++each) first.add_on_each_core(default_group);
      second.add_on_each_core(large);
      expect_ratio(shares_of({&first, &second}, 10ms), 3);
      large.set_shares(50);
      const std::vector<double> shares = shares_of({&first, &second}, 10ms);
      expect_ratio(shares, 0.5);
      EXPECT_WITHIN(shares[0] + shares[1], 0.98, 1.01);
    });
  }
}

TEST_CASE("with stealing, the shares hold for mobile fibers that all begin on one core", "[core]") {
  for (const unsigned cores : {2U, many_cores()}) {
    for (const unsigned each_core : {1U, 3U}) {
      simulate_each_mode(cores, [&] {
        const scheduling_group large("large", {.shares = 300});
        busy_work first;
        busy_work second;
        for (unsigned each = 0; each < each_core * cores; ++each) first.add({.mobility = mobile});
        sleep_for(5ms).value();  // No core is idle by the time that the second group comes.
        for (unsigned each = 0; each < each_core * cores; ++each)
          second.add({.mobility = mobile, .group = large});
        const std::vector<double> shares = shares_of({&first, &second}, 30ms);
        expect_ratio(shares, 3);
        if (steals()) EXPECT_WITHIN(shares[0] + shares[1], 0.98, 1.01);
      });
    }
  }
}

TEST_CASE("the background gets the spare time, and 2% beside a busy foreground", "[core]") {
  for (const unsigned cores : {1U, many_cores()}) {
    simulate_each_mode(cores, [] {
      busy_work behind;
      behind.add_on_each_core(background_group);
      const double alone = shares_of({&behind}, 2ms)[0];
      EXPECT_WITHIN(alone, 0.98, 1.01);
      busy_work front;
      front.add_on_each_core(scheduling_group("front", {.shares = 1}));
      const std::vector<double> shares = shares_of({&front, &behind}, 20ms);
      EXPECT_WITHIN(shares[0], 0.97, 0.99);
      EXPECT_WITHIN(shares[1], 0.015, 0.025);
    });
  }
}

TEST_CASE("idle cores take mobile background fibers", "[core]") {
  simulate_each_mode(20, [] {
    busy_work behind;
    for (int each = 0; each < 20; ++each)
      behind.add({.mobility = mobile, .group = background_group});
    const double share = shares_of({&behind}, 20ms)[0];
    EXPECT_WITHIN(share, steals() ? 0.95 : 0.045, steals() ? 1.01 : 0.051);
  });
}

TEST_CASE("a call waits for its group's turn on the shard's core, and is charged to that group",
          "[core]") {
  simulate_each_mode(2, [] {
    sharded<int> shards;
    const auto on_other_shard = [&](body_ref body) {
      shards.call(1, [&](int& /*part*/) { body(); });
    };
    const auto on_other_as_batch = [&](body_ref body) {
      shards.call_batch(std::array{1U}, std::identity(),
                        [&](int& /*part*/, unsigned /*item*/) { body(); });
    };
    for (const busy_work::place& where :
         {busy_work::place(on_other_shard), busy_work::place(on_other_as_batch)}) {
      busy_work front;
      busy_work behind;
      front.add(on_core(1));
      for (int each = 0; each < 4; ++each) behind.add({.group = background_group}, where);
      const duration before = background_group.busy_time();
      const std::vector<double> shares = shares_of({&front, &behind}, 30ms);
      EXPECT_WITHIN(shares[0] * 2, 0.95, 0.99);
      EXPECT(behind.done > 0us && background_group.busy_time() - before >= behind.done);
    }
    const scheduling_group large("large", {.shares = 300});
    for (const bool default_calls : {true, false}) {
      busy_work first;
      busy_work second;
      for (int each = 0; each < 16; ++each) {
        default_calls ? first.add({}, on_other_shard) : first.add(on_core(1));
        default_calls ? second.add({.core = 1, .group = large})
                      : second.add({.group = large}, on_other_shard);
      }
      // Busy time includes what the calls cost beyond their work.
      const std::array before{default_group.busy_time(), large.busy_time()};
      sleep_for(50ms).value();
      expect_ratio({1.0 * (default_group.busy_time() - before[0]) / 1ms,
                    1.0 * (large.busy_time() - before[1]) / 1ms},
                   3);
    }
  });
}

TEST_CASE("a group with more shares gets more of the shards' time, though it has fewer fibers",
          "[core]") {
  simulate_each_mode(4, [] {
    sharded<int> shards;
    unsigned key = 0;
    const auto on_any_shard = [&](body_ref body) {
      shards.call(shard_of(++key), [&](int& /*part*/) { body(); });
    };
    const scheduling_group large("large", {.shares = 300});
    busy_work many;
    busy_work few;
    for (unsigned each = 0; each < 160; ++each) {
      many.add({.mobility = mobile, .core = each % 4}, on_any_shard);
      if (each < 64) few.add({.mobility = mobile, .core = each % 4, .group = large}, on_any_shard);
    }
    const std::vector<double> shares = shares_of({&many, &few}, 30ms);
    // Now and then, none of the few is calling some shard.
    EXPECT_WITHIN(shares[1] / shares[0], 2.2, 3.1);
  });
}

TEST_CASE("time that nobody waited for is not held against a group later", "[core]") {
  simulate_each_mode(2, [] {
    sharded<int> shards;
    for (const scheduling_group group :
         {background_group, scheduling_group("few", {.shares = 25})}) {
      with_group(group, [&] {
        for (int each = 0; each < 50; ++each) {
          shards.call_all([](int& /*part*/) { burn(200us); });
          sleep_for(1ms).value();
        }
      });
      busy_work front;
      front.add(on_core(1));
      const time_point start = now();
      spawn({.core = 1, .group = group}, [] { burn(10us); }).join();
      EXPECT_WITHIN((now() - start) / 1us, 0, 2000);
    }
  });
}

TEST_CASE("a background scan of the partitions does not hold up the foreground", "[core]") {
  simulate_each_mode(4, [] {
    partitioned<int> parts({.count = 256});
    int visited = 0;
    const task<> scan = spawn({.mobility = mobile, .group = background_group}, [&] {
      parts.call_all([&](int& /*part*/) {
        burn(10us);
        ++visited;
      });
    });
    for (unsigned key = 0; !scan.done(); ++key) {
      const time_point due = deadline_after(100us);
      sleep_until(due).value();
      parts.call(key, [](int& /*part*/) {});
      EXPECT_WITHIN((now() - due) / 1us, 0, 150);
    }
    EXPECT_EQ(visited, 256);
  });
}

TEST_CASE("a partition's call is charged to its caller's group, whichever core runs it", "[core]") {
  simulate_each_mode(4, [] {
    partitioned<int> one({.count = 1});
    const scheduling_group callers("callers");
    with_scope([&](scope& fibers) {
      for (unsigned each = 0; each < 100; ++each) {
        fibers.spawn({.mobility = mobile, .core = each % 4, .group = callers}, [&] {
          one.call(0, [&](int& /*part*/) {
            burn(100us);
            EXPECT(this_group() == callers);
          });
        });
      }
    });
    EXPECT_WITHIN(callers.busy_time() / 1us, 10'000, 10'500);
    EXPECT(default_group.busy_time() < 1ms);
  });
}

TEST_CASE("a fiber that the background wakes does not overtake the foreground", "[core]") {
  simulate_each_mode(1, [] {
    std::string order;
    event woken;
    const task<> behind = spawn({.group = background_group}, [&] {
      woken.wait().value();
      order += 'b';
    });
    sleep_for(1ms).value();
    const task<> front = spawn([&] { order += 'f'; });
    woken.set();
    sleep_for(1ms).value();
    EXPECT_EQ(order, "fb");
  });
}

TEST_CASE("cores with only background work steal and rescue", "[core]") {
  NEEDS(stealing_available(), "a build with stealing");
  for (const unsigned cores : {2U, many_cores()}) {
    simulation({.cores = cores, .steal = steal_mode::on}, {.jitter = {}}).run([] {
      busy_work behind;
      behind.add_on_each_core(background_group);
      sleep_for(1ms).value();
      const time_point start = now();
      parallel_for(std::size_t{40} * core_count(), [](std::size_t /*index*/) {
        burn(100us);
      }).value();
      EXPECT_WITHIN((now() - start) / 1us, 4000, 5000);

      // The neighbours of the stuck core are too busy to help it.
      busy_work neighbours;
      for (unsigned core = 1; core < 8 && core_count() > 8; ++core) neighbours.add(on_core(core));
      for (const duration allowed : {2500us, 400us}) {  // The first stall raises an alert.
        auto sleeper = spawn(mobile, [] {
          move_to_core(0);
          const time_point due = deadline_after(1ms);
          simulated_io(due).value();
          return now() - due;
        });
        sleep_for(200us).value();
        burn(10ms);
        const duration late = sleeper.join();
        EXPECT_WITHIN(late / 1us, 0, allowed / 1us);
      }
    });
    check_findings();
  }
}

}  // namespace
}  // namespace weft::test
