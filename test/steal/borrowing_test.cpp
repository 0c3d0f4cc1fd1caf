// Leases of shards, and partitions that move. Where a core is stuck, it spins until the work that
// it holds up has been done, so no time is measured.
#include <weft/weft.hpp>
#include "support/variants.hpp"

#include <functional>
#include <thread>

namespace weft::test {
namespace {

/// Runs `scenario` with `--steal on`, and checks that it moved `proof`.
void check_borrowing(counter proof, body_ref scenario) {
  for (const variant& each : all_variants()) {
    if (each.settings.steal != steal_mode::on || each.settings.cores == 1) continue;
    INFO(each.name());
    const auto totals = run(each, scenario);
    if (!each.settings.chaos) CHECK(totals[proof] > 0);
  }
}

/// Runs `body` on core 0, while a fiber of that mobility holds core 1.
void while_stuck_in(mobility kind, body_ref body) {
  std::atomic<bool> stuck{false};
  std::atomic<bool> done{false};
  task<> staller = spawn({.mobility = kind, .core = 1}, [&] {
    const stay_on_core held;
    if (this_core() != 1) return static_cast<void>(stuck = done = true);
    stuck = true;
    spin_until(done);
  });
  poll_until([&] { return stuck.load(); });
  if (done) return while_stuck_in(kind, body);  // The staller was stolen before it began.
  spawn(on_core(0), body).join();
  done = true;
  staller.join();
}

TEST_CASE("every kind of call is answered while its core is stuck in a mobile fiber", "[steal]") {
  check_borrowing(counter::rescued_calls, [] {
    sharded<int> shards;
    while_stuck_in(mobile, [&] {
      for (int round = 0; round < 20; ++round) {
        shards.call(1, [](int& own) { ++own; });
        shards.call_batch(std::array{1U}, std::identity(), [](int& own, unsigned) { ++own; });
        shards.call_all([](int& own) { ++own; });
        EXPECT_THROWS(std::domain_error, shards.call(1, [](int&) { throw std::domain_error(""); }));
      }
      EXPECT_EQ(shards.call(1, std::identity()), 60);
    });
  });
}

TEST_CASE("a borrowed shard acts for its own core, and what it starts runs there", "[steal]") {
  check_borrowing(counter::calls_borrowed, [] {
    sharded<int> shards;
    const auto owner = spawn(on_core(1), std::this_thread::get_id).join();
    task<std::thread::id> child;
    std::optional<local_timer> timer;
    event fired;
    while_stuck_in(mobile, [&] {
      shards.call(1, [&](int& own) {
        EXPECT(std::this_thread::get_id() != owner);
        EXPECT_EQ(this_core(), 1);
        EXPECT(&shards.local() == &own);
        EXPECT_EQ(make_foreign<int>().owner(), 1);
        child = spawn(std::this_thread::get_id);
        timer.emplace([&] { fired.set(); }).arm_after(1ms);
      });
    });
    EXPECT(child.join() == owner);
    fired.wait().value();
    shards.call(1, [&](int& /*own*/) { timer.reset(); });
  });
}

TEST_CASE("a borrowed call has a thread's stack, however small its caller's is", "[steal]") {
  NEEDS_NO_SANITIZER();  // whose frames are too large for the smallest stack
  check_borrowing(counter::calls_borrowed, [] {
    sharded<int> shards;
    while_stuck_in(mobile, [&] {
      const auto use_a_mebibyte = [](int& /*own*/) {
        std::array<volatile char, 1 << 20> room{};
        return room.back() == 0;
      };
      EXPECT(spawn({.stack_size = smallest_stack}, [&] {
               return shards.call(1, use_a_mebibyte);
             }).join());
    });
  });
}

TEST_CASE("only with on or chaos is a shard borrowed, and its sleeping core then sleeps on",
          "[steal]") {
  for (const steal_mode mode : steal_modes()) {
    for (const bool chaos : {false, true}) {
      simulation cores({.cores = 2, .steal = mode, .chaos = chaos});
      cores.run([] {
        sharded<int> shards;
        for (int round = 0; round < 50; ++round) {
          sleep_for(3ms).value();
          shards.call(1, [](int& own) { ++own; });
        }
      });
      const auto& counted = cores.last_run().counters;
      const std::uint64_t borrowed = counted[0][counter::calls_borrowed];
      CHECK((borrowed > 0) == (chaos || mode == steal_mode::on));
      if (!chaos) CHECK(counted[1][counter::calls_answered] == (mode == steal_mode::on ? 0 : 50));
    }
  }
}

TEST_CASE("a core that is stuck in a pinned fiber keeps its shard", "[steal]") {
  simulation({.cores = 3, .steal = steal_mode::on}).run([] {
    sharded<int> shards;
    task<> holder = spawn(on_core(1), [&] {
      shards.local() = -1;
      burn(10ms);
      shards.local() = 1;
    });
    sleep_for(1ms).value();
    EXPECT_EQ(shards.call(1, std::identity()), 1);
    holder.join();
  });
  check_findings();
}

TEST_CASE("a pinned fiber's long call to another shard or a partition frees its own", "[steal]") {
  simulation({.cores = 3, .steal = steal_mode::on}, {.time_limit = 1s}).run([] {
    sharded<int> shards;
    partitioned<int> parts;
    for (const bool to_shard : {true, false}) {
      bool answered = false;
      task<> rival = spawn(on_core(2), [&] {
        sleep_for(1ms).value();
        shards.call(0, [&](int& /*own*/) { answered = true; });
      });
      sleep_for(500us).value();
      const auto long_call = [&](int& /*part*/) {
        while (!answered) burn(10us);
      };
      to_shard ? shards.call(1, long_call) : parts.call(0, long_call);
      rival.join();
      EXPECT(answered);
    }
  });
  check_findings();
}

TEST_CASE("borrowers starve no pinned fiber, though its core runs long mobile ones", "[steal]") {
  for (std::uint64_t seed = 1; seed <= 20; ++seed) {
    simulation({.cores = 4, .steal = steal_mode::on}, {.seed = seed, .time_limit = 1s}).run([] {
      sharded<int> shards;
      bool done = false;
      with_scope([&](scope& fibers) {
        for (const unsigned core : {0U, 2U, 3U}) {
          fibers.spawn(on_core(core), [&] {
            while (!done) shards.call(1, [](int& /*own*/) { burn(300us); });
          });
        }
        fibers.spawn({.mobility = mobile, .core = 1}, [&] {
          for (; !done; move_to_core(1), yield()) burn(1ms);
        });
        fibers.spawn(on_core(1), [&] {
          for (int round = 0; round < 10; ++round) sleep_for(1ms).value();
          done = true;
        });
      });
      EXPECT(done);
    });
  }
  check_findings();
}

TEST_CASE("partitions are reached while their home is stuck in a pinned fiber", "[steal]") {
  check_borrowing(counter::partition_moves, [] {
    partitioned<int> parts({.count = 16});
    while_stuck_in(pinned, [&] {
      for (int key = 0; key < 50; ++key) parts.call(key, [](int& part) { ++part; });
      EXPECT_EQ(parts.map_reduce(std::identity(), 0, std::plus()), 50);
    });
  });
}

TEST_CASE("calls that wait for a partition leave a stuck core, for an idle or a busy one",
          "[steal]") {
  for (const steal_mode mode : {steal_mode::queue, steal_mode::on}) {
    for (const bool busy : {false, true}) {
      simulation cores({.cores = 2, .steal = mode}, {.time_limit = 1s});
      cores.run([busy] {
        partitioned<bool> parts;
        bool answered = false;
        const task<> other_work = spawn(on_core(1), [&] {
          for (; busy && !answered; yield()) burn(10us);
        });
        task<> waiter = spawn(on_core(1), [&] {
          sleep_for(500us).value();
          answered = parts.read(0, std::identity());
        });
        parts.call(0, [](bool& part) {
          burn(1ms);
          part = true;
        });
        while (!answered) burn(10us);
        waiter.join();
      });
      CHECK(cores.last_run().counters[1][counter::partition_steals] == 1);
    }
  }
}

TEST_CASE("a busy core answers the calls that wait for a stuck one", "[steal]") {
  simulation cores({.cores = 2, .steal = steal_mode::on}, {.time_limit = 1s});
  cores.run([] {
    sharded<int> shards;
    bool answered = false;
    const task<> staller = spawn({.mobility = mobile, .core = 1}, [&] {
      while (!answered) burn(10us);
    });
    const task<> other_work = spawn([&] {
      for (; !answered; yield()) burn(10us);
    });
    sleep_for(1ms).value();
    shards.call_all([](int& own) { ++own; });
    answered = true;
  });
  CHECK(cores.last_run().counters[0][counter::rescued_calls] == 1);
}

TEST_CASE("idle cores share a long call to all partitions", "[steal]") {
  for (const steal_mode mode : {steal_mode::queue, steal_mode::on}) {
    const duration taken = simulation({.cores = 8, .steal = mode}).run([] {
      partitioned<int> parts;
      parts.call_all([](int& /*part*/) {});  // So far its calls are brief.
      const time_point start = now();
      parts.call_all([](int& /*part*/) { burn(100us); });
      return now() - start;
    });
    CHECK(taken < 1024 * 100us / 6);
  }
}

}  // namespace
}  // namespace weft::test
