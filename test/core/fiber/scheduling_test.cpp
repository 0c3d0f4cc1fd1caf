#include <weft/core/channel.hpp>
#include <weft/core/local_timer.hpp>
#include <weft/core/mutex.hpp>
#include <weft/reactor/sharded.hpp>
#include <weft/reactor/simulation.hpp>
#include "support/sockets.hpp"
#include "support/variants.hpp"

#include <mutex>

namespace weft::test {
namespace {

std::string run_order(bool lifo_slot) {
  std::string order;
  run({{.cores = 1, .lifo_slot = lifo_slot}}, [&] {
    auto a = spawn([&] { order += 'A'; });
    auto b = spawn([&] { order += 'B'; });
    auto c = spawn([&] { order += 'C'; });
    poll_until([&] { return order.size() == 3; });
    EXPECT(a.done() && b.done() && c.done());
  });
  return order;
}

TEST_CASE("the fiber spawned last runs next if the LIFO slot is on", "[core]") {
  CHECK(run_order(true) == "CAB");
  CHECK(run_order(false) == "ABC");
}

TEST_CASE("the LIFO slot is used at most three times in a row", "[core]") {
  run({{.cores = 1}}, [] {
    yield();
    int joined = 0;
    auto bystander = spawn([&] { return joined; });
    for (; joined < 10; ++joined) spawn([] {}).join();
    // The slot ran the first child, this fiber and the second child.
    EXPECT_EQ(bystander.join(), 1);
  });
}

TEST_CASE("a fiber yields after 128 operations, unless it is unconstrained", "[core]") {
  // In virtual time, since a fiber that the kernel holds up yields sooner.
  simulation({.cores = 1}, {.jitter = {}}).run([] {
    sharded<int> shards;
    const auto calls_before_another_runs = [&] {
      yield();
      bool ran = false;
      const auto other = spawn([&] { ran = true; });
      int calls = 0;
      for (; !ran && calls < 1000; ++calls) shards.call(0, [](int& /*shard*/) {});
      return calls;
    };
    EXPECT_EQ(calls_before_another_runs(), 128);
    const unconstrained greedy;
    EXPECT_EQ(calls_before_another_runs(), 1000);
  });
  check_findings();
}

/// How many runs of a millisecond begin between a timer's time and its callback, when the slice
/// that they begin in has seen `brief_switches` first.
int long_runs_before_a_timer(int brief_switches) {
  int runs = 0;
  int runs_at_timer = -1;
  local_timer timer([&] { runs_at_timer = runs; });
  in_parallel(4, [&](unsigned /*index*/) {
    while (brief_switches-- > 0) yield();
    for (; runs_at_timer < 0; yield()) {
      if (runs++ == 0) timer.arm_after(100us);
      burn(1ms);
    }
  });
  return runs_at_timer;
}

TEST_CASE("a long run ends the slice however many brief ones came before it", "[core]") {
  const auto try_each_start = [] {
    for (int switches = 0; switches < 300; switches += 13) {
      EXPECT_EQ(long_runs_before_a_timer(switches), 1);
    }
  };
  simulation({.cores = 1}).run(try_each_start);
  run({{.cores = 1}}, try_each_start);
}

TEST_CASE("slow operations that never wait yield long before the budget is spent", "[core]") {
  const auto drain_a_channel = [] {
    const auto [tx, rx] = make_channel<int>(100);
    while (tx.try_send(1)) {
    }
    int taken = 0;
    auto bystander = spawn([&] {
      while (taken == 0) yield();
      return taken;
    });
    for (; !bystander.done() && rx.receive(); ++taken) burn(200us);
    EXPECT(bystander.join() <= 8);
  };
  simulation({.cores = 1}).run(drain_a_channel);
  run({{.cores = 1}}, drain_a_channel);
}

/// Runs `hog` on every core until a socket and a timer beside it have been served.
void expect_service_beside(detail::function_ref<void()> hog) {
  std::atomic<bool> served{false};
  auto hogs = spawn([&] {
    in_parallel(core_count(), [&](unsigned /*index*/) {
      while (!served) hog();
    });
  });
  auto [near, far] = connected_pair();
  auto reader = spawn([&] { return read_to_end(far); });
  sleep_for(200us).value();
  near.write_all("served").value();
  near.close();
  EXPECT_EQ(reader.join(), "served");
  served = true;
  hogs.join();
}

TEST_CASE("starvation: a socket and a timer are served beside fibers that never wait", "[core]") {
  on_all_variants([] {
    sharded<int> shards;
    expect_service_beside([&] { shards.call(this_core(), [](int& /*shard*/) {}); });
    expect_service_beside([] { spawn([] {}).join(); });
    expect_service_beside(yield);
    expect_service_beside(maybe_yield);
  });
}

TEST_CASE("starvation: pinned and mobile fibers both get turns", "[core]") {
  on_all_variants([] {
    for (const mobility hogs : {pinned, mobile}) {
      std::atomic<bool> served{false};
      std::vector<task<>> crowd(8);
      for (task<>& each : crowd) {
        each = spawn({.mobility = hogs, .core = 0}, [&] {
          while (!served) yield();
        });
      }
      spawn({.mobility = hogs == pinned ? mobile : pinned, .core = 0}, [&] {
        for (int round = 0; round < 10; ++round) yield();
        served = true;
      }).join();
      EXPECT(served.load());
    }
  });
}

TEST_CASE("a sleep is never short, also beside one without end", "[core]") {
  on_all_variants([] {
    auto endless = spawn([] { return sleep_for(std::chrono::hours::max()).error(); });
    in_parallel(12, [](unsigned index) {
      const duration length = index * index * 7us;
      const time_point start = now();
      sleep_for(length).value();
      EXPECT(now() - start >= length);
    });
    EXPECT(!endless.done());
    endless.cancel();
    EXPECT_EQ(endless.join(), std::errc::operation_canceled);
  });
}

TEST_CASE("a fiber that has overrun by seconds gives way for milliseconds", "[core]") {
  simulation({.cores = 1}).run([] {
    const auto busy = spawn([] {
      while (check_cancelled()) yield();
    });
    mutex lock;
    burn(60s);
    const time_point start = now();
    for (int round = 0; round < 20; ++round) const std::lock_guard held(lock);
    EXPECT(now() - start > 1ms && now() - start < 6ms);
  });
  check_findings();
}

}  // namespace
}  // namespace weft::test
