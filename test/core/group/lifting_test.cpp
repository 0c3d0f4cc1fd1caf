// A background fiber that holds a lock which the foreground wants, in virtual time.
#include <weft/weft.hpp>
#include "support/busy_work.hpp"

#include <mutex>
#include <shared_mutex>

namespace weft::test {
namespace {

/// With 2% of a core, this would take 100 ms.
void work_for_2ms() {
  for (int each = 0; each < 200; ++each) {
    burn(10us);
    maybe_yield();
  }
}

/// Runs `holder` in the background of busy cores until it calls its argument, and then expects that
/// `waiter` is not kept for long.
void expect_lift(mobility kind, const std::function<void(body_ref)>& holder, body_ref waiter) {
  busy_work front;
  front.add_on_each_core(default_group);
  event holds;
  const task<> behind = spawn({.mobility = kind, .core = 1, .group = background_group},
                              [&] { holder([&] { holds.set(); }); });
  holds.wait().value();
  const time_point start = now();
  waiter();
  EXPECT_WITHIN((now() - start) / 1ms, 1, 15);
}

TEST_CASE("the holder of any kind of lock is lifted while the foreground waits for it", "[core]") {
  for (const mobility kind : {pinned, mobile}) {
    simulate_each_mode(2, [kind] {
      const auto holding = [](const auto& take) {
        return [take](body_ref holds) {
          [[maybe_unused]] const auto held = take();
          holds();
          work_for_2ms();
        };
      };
      mutex lock;
      expect_lift(kind, holding([&] { return std::unique_lock(lock); }),
                  [&] { const std::lock_guard held(lock); });
      expect_lift(kind, holding([&] { return std::unique_lock(lock, std::try_to_lock); }),
                  [&] { const std::lock_guard held(lock); });
      shared_mutex shared;
      expect_lift(kind, holding([&] { return std::shared_lock(shared); }),
                  [&] { const std::lock_guard held(shared); });
      semaphore permits(1);
      expect_lift(kind, holding([&] { return permits.acquire(); }),
                  [&] { EXPECT(permits.acquire()); });
      once_flag flag;
      expect_lift(
          kind, [&](body_ref holds) { call_once(flag, [&] { holding([] { return 0; })(holds); }); },
          [&] { call_once(flag, [] {}); });
    });
  }
}

TEST_CASE("a lift reaches through a second lock, a queue for the lock, and a waiting call",
          "[core]") {
  simulate_each_mode(2, [] {
    mutex outer;
    mutex inner;
    const auto take_outer = [&] { const std::lock_guard held(outer); };
    const auto start_holding = [](mutex& lock) {
      auto other = spawn([&lock] {
        const std::lock_guard held(lock);
        work_for_2ms();
      });
      while (std::unique_lock(lock, std::try_to_lock)) yield();
      return other;
    };
    expect_lift(
        pinned,
        [&](body_ref holds) {
          const std::lock_guard first(outer);
          const task<> other = start_holding(inner);
          holds();
          const std::lock_guard second(inner);
        },
        take_outer);

    expect_lift(
        pinned,
        [&](body_ref holds) {
          const task<> other = start_holding(outer);
          holds();
          const std::lock_guard held(outer);
          work_for_2ms();
        },
        take_outer);

    sharded<int> shards;
    expect_lift(
        pinned,
        [&](body_ref holds) {
          const std::lock_guard held(outer);
          // After this, the background would have no turn on that core for 100 ms.
          shards.call(0, [](int& /*part*/) { burn(2ms); });
          holds();
          shards.call(0, [](int& /*part*/) { burn(1ms); });
        },
        [&] {
          sleep_for(200us).value();
          take_outer();
        });
  });
}

TEST_CASE("a lift reaches the fibers that a holder starts", "[core]") {
  simulate_each_mode(2, [] {
    semaphore permits(1);
    sharded<int> shards;
    const std::array<std::function<void(semaphore::permit&)>, 3> ways{
        [](auto& held) { spawn([moved = std::move(held)] { work_for_2ms(); }).join(); },
        [&](auto& /*held*/) { shards.call_in_fiber(0, [](int& /*part*/) { work_for_2ms(); }); },
        [](auto& /*held*/) {
          parallel_for(2, [](std::size_t /*index*/) { work_for_2ms(); }).value();
        }};
    for (const auto& work : ways) {
      expect_lift(
          pinned,
          [&](body_ref holds) {
            semaphore::permit held = permits.acquire().value();
            holds();
            work(held);
          },
          [&] { EXPECT(permits.acquire()); });
    }
  });
}

TEST_CASE("background fibers that wait for each other's locks stay in the background", "[core]") {
  simulate_each_mode(1, [] {
    semaphore permits(4);
    mutex lock;
    busy_work front;
    busy_work behind;
    front.add({});
    for (int each = 0; each < 4; ++each) {
      behind.add({.group = background_group}, [&](body_ref step) {
        const auto permit = permits.acquire();
        if (!lock.acquire()) return;
        const std::lock_guard held(lock, std::adopt_lock);
        step();
        yield();
      });
    }
    for (int round = 0; round < 2; ++round) {
      const double share = shares_of({&front}, 10ms)[0];
      EXPECT_WITHIN(share, 0.97, 0.99);
      EXPECT(permits.acquire(4));  // The lift must end with this wait.
    }
  });
}

TEST_CASE("a lifted holder's call is rescued from a stuck core", "[core]") {
  NEEDS(stealing_available(), "a build with stealing");
  simulation({.cores = 2, .steal = steal_mode::on}, {.jitter = {}}).run([] {
    mutex lock;
    sharded<int> shards;
    const task<> busy = spawn(on_core(1), [] {
      for (const time_point end = deadline_after(3ms); now() < end; maybe_yield()) burn(10us);
      spawn(mobile, [] { burn(50ms); }).join();
    });
    const task<> behind = spawn({.group = background_group}, [&] {
      const std::lock_guard held(lock);
      shards.call(1, [](int& /*part*/) { burn(1ms); });
      shards.call(1, [](int& /*part*/) {});
    });
    sleep_for(10ms).value();
    const time_point start = now();
    const std::lock_guard held(lock);
    EXPECT_WITHIN((now() - start) / 1ms, 0, 5);
  });
  check_findings();
}

TEST_CASE("a lock that nobody wants, or only wanted, leaves its holder in the background",
          "[core]") {
  simulate_each_mode(1, [] {
    mutex lock;
    busy_work front;
    busy_work behind;
    behind.add({.group = background_group}, [&](body_ref step) {
      const std::lock_guard held(lock);
      for (; check_cancelled(); maybe_yield()) step();
    });
    sleep_for(1ms).value();
    front.add({});
    EXPECT_EQ(with_timeout(1ms, [&] { return lock.acquire(); }).error(), std::errc::timed_out);
    const double share = shares_of({&behind}, 10ms)[0];
    EXPECT_WITHIN(share, 0.01, 0.03);
  });
}

TEST_CASE("a lock or a permit may outlive the background fiber that took it", "[core]") {
  on_main_variants([] {
    mutex lock;
    semaphore permits(1);
    auto [held, permit] = spawn({.group = background_group}, [&] {
                            return std::pair(std::unique_lock(lock), permits.acquire().value());
                          }).join();
    EXPECT(!with_timeout(100us, [&] { return lock.acquire(); }));
    EXPECT(!with_timeout(100us, [&] { return permits.acquire(); }));
    held.unlock();
    permit.release();
    EXPECT(std::unique_lock(lock, std::try_to_lock) && permits.try_acquire());
  });
}

}  // namespace
}  // namespace weft::test
