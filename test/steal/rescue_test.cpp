// In each test a core spins until a fiber that it holds up has finished. So the test ends only if
// that fiber is rescued, and no time is measured.
#include <weft/core/local_timer.hpp>
#include <weft/reactor/runtime.hpp>
#include <weft/reactor/sharded.hpp>
#include "support/sockets.hpp"
#include "support/variants.hpp"

#include <poll.h>
#include <ctime>
#include <future>
#include <thread>

namespace weft::test {
namespace {

/// Runs `scenario` with rescue, and checks that without chaos it moved `proof`.
void check_rescue(counter proof, body_ref scenario, bool needs_poke = false) {
  for (const variant& each : all_variants()) {
    const config& settings = each.settings;
    if (settings.steal != steal_mode::on || settings.cores == 1 || each.mobility == mobile)
      continue;
    INFO(each.name());
    auto totals = run(each, scenario);
    if (settings.chaos) continue;
    // If a busy machine holds the core up, the event comes before the stall, and needs no rescue.
    for (int tries = 1; tries < 5 && totals[proof] == 0; ++tries) totals = run(each, scenario);
    CHECK(totals[proof] > 0);
    if (needs_poke) CHECK((totals[counter::pokes] > 0) == (settings.backend == backend::uring));
  }
}

/// Runs `victim` in a mobile fiber. From its first suspension until it returns, its core is stuck.
void behind_a_stall(body_ref victim) {
  std::atomic<bool> done{false};
  task<> staller;
  spawn(mobile, [&] {
    yield();  // ends any run of uses of the LIFO slot, so that the staller is certain to be next
    staller = spawn(on_core(this_core()), [&] { spin_until(done); });
    victim();
    done = true;
  }).join();
  staller.join();
}

TEST_CASE("rescue: a timer", "[steal]") {
  check_rescue(counter::rescued_timers, [] {
    behind_a_stall([] {
      const time_point deadline = now() + 20ms;
      sleep_until(deadline).value();
      EXPECT(now() >= deadline);
    });
  });
}

TEST_CASE("rescue: a fiber that ran out of budget just before a long callback", "[steal]") {
  for (const backend driver : backends()) {
    run({{.cores = 2, .steal = steal_mode::on, .backend = driver}}, [] {
      std::atomic<bool> stuck{false};
      std::atomic<bool> done{false};
      local_timer timer([&] {
        stuck = true;
        spin_until(done);
      });
      timer.arm_after(2ms);
      spawn(mobile, [&] {
        while (!stuck) maybe_yield();
        done = true;
      }).join();
      EXPECT(done);
    });
  }
}

TEST_CASE("rescue: more ready fibers than the stealable queue holds", "[steal]") {
  check_rescue(counter::steals, [] {
    std::vector<task<>> fibers(static_cast<std::size_t>(scaled(3000)));
    std::atomic<std::size_t> left{fibers.size()};
    std::atomic<bool> done{false};
    for (task<>& each : fibers) {
      each = spawn(mobile, [&] {
        if (--left == 0) done = true;
      });
    }
    spin_until(done);
    EXPECT_EQ(left.load(), 0);
  });
}

TEST_CASE("rescue: the LIFO slot", "[steal]") {
  check_rescue(counter::rescued_ready, [] {
    sleep_for(5ms).value();  // every core is asleep, and none watches
    std::atomic<bool> done{false};
    auto next = spawn(mobile, [&] {
      done = true;
      return this_core();
    });
    spin_until(done);
    EXPECT(next.join() != 0);
  });
}

TEST_CASE("rescue: a call's reply, and a new fiber in the mailbox", "[steal]") {
  check_rescue(counter::rescued_ready, [] {
    sharded<int> shards(3);
    behind_a_stall([&] {
      const unsigned stuck = this_core();
      const unsigned other = (stuck + 1) % shards.size();
      // While this runs, that shard cannot be borrowed.
      std::atomic<bool> held{false};
      const task<> holder = spawn(on_core(other), [&] {
        held = true;
        spin_for(5ms);
      });
      spin_until(held);
      EXPECT_EQ(shards.call(other, [](int own) { return own; }), 3);
      yield();
      EXPECT(spawn({.mobility = mobile, .core = stuck}, this_core).join() != stuck);
    });
  });
}

TEST_CASE("rescue: a read that was not even submitted", "[steal]") {
  const auto scenario = [] {
    socket_pair pair = connected_pair();
    behind_a_stall([&] {
      auto writer = spawn(on_core((this_core() + 1) % core_count()), [&] {
        sleep_for(20ms).value();
        pair.near.write_all("late").value();
        pair.near.close();
      });
      EXPECT_EQ(read_to_end(pair.far), "late");
    });
  };
  check_rescue(counter::rescued_completions, scenario, true);
}

TEST_CASE("rescue: a read that times out is cancelled on the stuck core's ring", "[steal]") {
  const auto scenario = [] {
    socket_pair pair = connected_pair();
    behind_a_stall([&] {
      std::array<char, 1> byte{};
      EXPECT_EQ(with_timeout(20ms, [&] { return pair.far.read_some(byte).error(); }),
                std::errc::timed_out);
    });
  };
  check_rescue(counter::rescued_timers, scenario, true);
}

TEST_CASE("rescue: a core that is stuck in a call", "[steal]") {
  check_rescue(counter::steals, [] {
    sharded<int> shards;
    std::atomic<bool> done{false};
    task<> child;
    spawn(on_core(1), [&] {
      shards.call(1, [&](int& /*own*/) {
        child = spawn(mobile, [&] { done = true; });
        spin_until(done);
      });
    }).join();
    EXPECT(done);
  });
}

TEST_CASE("rescue: a pinned fiber's completion waits for its own core", "[steal]") {
  check_rescue(counter::rescued_completions, [] {
    socket_pair for_pinned = connected_pair();
    socket_pair for_mobile = connected_pair();
    task<bool> pinned_reader;
    behind_a_stall([&] {
      auto writer = spawn(on_core((this_core() + 1) % core_count()), [&] {
        sleep_for(20ms).value();
        for_pinned.near.close();
        for_mobile.near.close();
      });
      // It takes the LIFO slot, and so begins its read just before the stall.
      pinned_reader = spawn(on_core(this_core()), [&, core = this_core()] {
        return read_to_end(for_pinned.far).empty() && this_core() == core;
      });
      EXPECT_EQ(read_to_end(for_mobile.far), "");
    });
    EXPECT(pinned_reader.join());
  });
}

TEST_CASE("rescue: a core that waits for a lock of the system's", "[steal]") {
  NEEDS_NO_SANITIZER();  // ThreadSanitizer holds a signal back until such a wait has ended
  for (const backend driver : backends()) {
    run({{.cores = 2, .steal = steal_mode::on, .backend = driver}}, [] {
      socket_pair pair = connected_pair();
      std::promise<std::string> text;
      const auto reader = spawn(mobile, [&] { text.set_value(read_to_end(pair.far)); });
      const auto writer = spawn(on_core(1), [&] {
        sleep_for(20ms).value();
        pair.near.write_all("late").value();
        pair.near.close();
      });
      sleep_for(2ms).value();
      EXPECT_EQ(text.get_future().get(), "late");
    });
  }
}

TEST_CASE("a system call that a fiber sleeps in is not cut short for a rescue", "[steal]") {
  NEEDS_IO_URING();
  for (const bool chaos : {false, true}) {
    const auto totals = run({{.cores = 2, .steal = steal_mode::on, .chaos = chaos}}, [] {
      socket_pair pair = connected_pair();
      int failures = 0;
      for (int round = 0; round < scaled(300); ++round) {
        std::array<char, 1> byte{};
        auto reader = spawn(mobile, [&] { return pair.far.read_some(byte).value(); });
        auto writer = spawn(on_core(1), [&] {
          sleep_for(500us).value();
          pair.near.write_all("x").value();
        });
        yield();
        constexpr timespec millisecond{.tv_sec = 0, .tv_nsec = 1'000'000};
        failures +=
            (round % 2 == 0 ? ::poll(nullptr, 0, 2) : ::nanosleep(&millisecond, nullptr)) != 0 ? 1
                                                                                               : 0;
        writer.join();
        EXPECT_EQ(reader.join(), 1);
      }
      // The first poke can meet a call as it begins or ends. Later ones wait for a safe moment.
      EXPECT(failures <= 1);
    });
    CHECK(totals[counter::pokes] > 0);
  }
}

TEST_CASE("rescue: a core that has slept in a system call, and then computes", "[steal]") {
  NEEDS_IO_URING();
  run({{.cores = 2, .steal = steal_mode::on}}, [] {
    socket_pair pair = connected_pair();
    std::atomic<bool> done{false};
    const auto reader = spawn(mobile, [&] { done = read_to_end(pair.far).empty(); });
    sleep_for(2ms).value();
    pair.near.close();
    std::this_thread::sleep_for(20ms);
    spin_until(done);
    EXPECT(done);
  });
}

TEST_CASE("a core without mobile waiters is never poked", "[steal]") {
  const auto totals = run({{.cores = 2, .steal = steal_mode::on}}, [] {
    socket_pair pair = connected_pair();
    auto reader = spawn([&] { return read_to_end(pair.far); });
    sleep_for(1ms).value();
    pair.near.close();
    spin_for(20ms);
    EXPECT_EQ(reader.join(), "");
  });
  CHECK(totals[counter::pokes] == 0);
}

TEST_CASE("without rescue, a timer waits for its stuck core", "[steal]") {
  for (const steal_mode mode : {steal_mode::off, steal_mode::queue}) {
    run({{.cores = 2, .steal = mode}, mobile}, [] {
      const time_point start = now();
      auto staller = spawn(on_core(this_core()), [] { spin_for(30ms); });
      sleep_for(10ms).value();
      EXPECT(now() - start >= 30ms);
    });
  }
}

}  // namespace
}  // namespace weft::test
