#include <weft/core/condition_variable.hpp>
#include <weft/core/event.hpp>
#include <weft/core/gate.hpp>
#include <weft/core/mutex.hpp>
#include <weft/core/semaphore.hpp>
#include "support/churn.hpp"
#include "support/process.hpp"

#include <shared_mutex>
#include <thread>

namespace weft::test {
namespace {

/// Starts `body` on the one core, and lets it run up to its first wait.
template <class F>
auto start(F body) {
  auto fiber = spawn(body);
  yield();
  return fiber;
}

TEST_CASE("property: a mutex excludes, and is never left locked, under interruptions", "[sync]") {
  on_all_variants([] {
    mutex guard;
    int total = 0;
    std::atomic<int> acquired{0};
    in_parallel(6, [&](unsigned index) {
      churn random(index + 1);
      for (int round = 0; round < scaled(100); ++round) {
        const auto locked = random.disturb([&] { return guard.acquire(); });
        EXPECT(locked || interrupted(locked.error()));
        if (!locked) continue;
        const std::lock_guard held(guard, std::adopt_lock);
        const int before = total;
        if (random.below(2) == 0) yield();
        total = before + 1;
        ++acquired;
      }
    });
    EXPECT_EQ(total, acquired.load());
    EXPECT(total > 0 && guard.try_lock());
  });
}

TEST_CASE("property: readers share and writers exclude, under interruptions", "[sync]") {
  on_all_variants([] {
    shared_mutex guard;
    int half_done = 0;
    in_parallel(6, [&](unsigned index) {
      churn random(index + 1);
      for (int round = 0; round < scaled(100); ++round) {
        if (random.below(3) == 0 && random.disturb([&] { return guard.acquire(); })) {
          EXPECT_EQ(++half_done, 1);
          yield();
          --half_done;
          guard.unlock();
        } else if (random.disturb([&] { return guard.acquire_shared(); })) {
          yield();
          EXPECT_EQ(half_done, 0);
          guard.unlock_shared();
        }
      }
    });
    EXPECT(guard.try_lock());
  });
}

TEST_CASE("property: a semaphore's units are neither lost nor doubled", "[sync]") {
  on_all_variants([] {
    semaphore units(5);
    std::atomic<std::size_t> held{0};
    in_parallel(6, [&](unsigned index) {
      churn random(index + 1);
      for (int round = 0; round < scaled(100); ++round) {
        const std::size_t wanted = 1 + random.below(5);
        if (const auto permit = random.disturb([&] { return units.acquire(wanted); })) {
          EXPECT((held += wanted) <= 5);
          yield();
          held -= wanted;
        }
      }
    });
    EXPECT_EQ(units.available(), 5);
  });
}

TEST_CASE("locks are granted in order, and a waiting writer holds up later readers", "[sync]") {
  run({{.cores = 1}}, [] {
    shared_mutex guard;
    std::string order;
    const auto read = [&] {
      const std::shared_lock held(guard);
      order += 'r';
    };
    std::shared_lock first(guard);
    start(read).join();
    auto writer = start([&] {
      const std::lock_guard held(guard);
      order += 'w';
    });
    auto late_reader = start(read);
    EXPECT(!guard.try_lock_shared());
    first.unlock();
    EXPECT(!guard.try_lock());  // it went to the writer, and cannot be snatched
    late_reader.join();
    EXPECT_EQ(order, "rwr");
  });
}

TEST_CASE("a large request that gives up lets the smaller ones behind it through", "[sync]") {
  run({{.cores = 1}}, [] {
    semaphore units(2);
    auto large = start([&] { return units.acquire(3).error(); });
    auto small = start([&] { units.acquire(1)->consume(); });
    EXPECT(!small.done());
    large.cancel();
    small.join();
    EXPECT_EQ(large.join(), std::errc::operation_canceled);
    EXPECT_EQ(units.available(), 1);
  });
}

TEST_CASE("lock() throws when it is interrupted, so a guard always holds its mutex", "[sync]") {
  on_plain_runtime([] {
    mutex guard;
    const std::lock_guard held(guard);
    EXPECT_THROWS(std::system_error, with_timeout(10us, [&] { guard.lock(); }));
  });
}

TEST_CASE("property: a condition variable loses no notification, and always relocks", "[sync]") {
  on_all_variants([] {
    mutex guard;
    condition_variable changed;
    int stock = 0;
    const int each = scaled(60);
    in_parallel(6, [&](unsigned index) {
      churn random(index + 1);
      const auto take_one = [&] {
        std::unique_lock held(guard, std::defer_lock);
        if (!guard.acquire()) return false;
        held = std::unique_lock(guard, std::adopt_lock);
        const auto woken = changed.wait(held, [&] { return stock > 0; });
        EXPECT(held.owns_lock());
        if (woken) --stock;
        return woken.has_value();
      };
      for (int done = 0; done < each;) {
        if (index % 2 == 0) {
          done += random.disturb(take_one) ? 1 : 0;
        } else {
          yield();
          const std::lock_guard held(guard);
          ++stock;
          ++done;
          changed.notify_one();
        }
      }
    });
    EXPECT_EQ(stock, 0);
  });
}

TEST_CASE("an event wakes all its waiters, and stays set until it is reset", "[sync]") {
  on_all_variants([] {
    event flag;
    EXPECT_EQ(with_timeout(10us, [&] { return flag.wait().error(); }), std::errc::timed_out);
    {
      const std::jthread setter([&] { flag.set(); });
      in_parallel(6, [&](unsigned /*index*/) { EXPECT(flag.wait()); });
    }
    EXPECT(flag.is_set() && flag.wait());
    flag.reset();
    EXPECT(!with_timeout(10us, [&] { return flag.wait(); }));
  });
}

TEST_CASE("a woken fiber may destroy the event at once", "[sync]") {
  on_main_variants([] {
    for (int round = 0; round < scaled(300); ++round) {
      auto flag = std::make_unique<event>();
      auto setter = spawn(starting_on(1), [raw = flag.get()] { raw->set(); });
      EXPECT(flag->wait());
      flag.reset();
    }
  });
}

TEST_CASE("a gate refuses new work, and waits for the work that is inside", "[sync]") {
  on_all_variants([] {
    std::atomic<int> finished{0};
    const auto enter_and_work = [&](gate& door, unsigned index) {
      spawn_detached(starting_on(index), [&finished, pass = door.enter().value()] {
        sleep_for(50us).value();
        ++finished;
      });
    };
    {
      gate door;
      auto lingering = door.enter().value();
      for (unsigned index = 0; index < 4; ++index) enter_and_work(door, index);
      EXPECT_EQ(with_timeout(10us, [&] { return door.drain().error(); }), std::errc::timed_out);
      EXPECT_EQ(door.enter().error(), errc::closed);
      lingering.reset();
      EXPECT(door.drain());
      EXPECT_EQ(finished.load(), 4);
    }
    with_timeout(0s, [&] {
      gate door;
      enter_and_work(door, 1);
    });
    EXPECT_EQ(finished.load(), 5);
  });
}

TEST_CASE("misuse of locks stops with a message", "[sync]") {
  check_panics("declare it before the tasks that use it", [] {
    task<result<void>> waiter;
    event flag;
    waiter = start([&] { return flag.wait(); });
  });
  check_panics("released more often than it was taken", [] { mutex().unlock(); });
  const ending end = process([] { mutex().lock(); }).wait();
  CHECK(end.says("mutex::lock() was used on a thread that is not one of weft's cores"));
}

}  // namespace
}  // namespace weft::test
