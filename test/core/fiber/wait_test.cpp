#include <weft/core/detail/wait.hpp>

#include "support/variants.hpp"

#include <mutex>
#include <thread>

namespace weft::test {
namespace {

using detail::claim_result;
using detail::stop_level;
using detail::wait_status;

TEST_CASE("the state word hands a parked fiber to exactly one waker", "[core]") {
  detail::fiber_state state;
  state.set_references(1);

  REQUIRE(state.park(0));
  CHECK(state.claim(0) == claim_result::won_parked);
  CHECK(state.claim(0) == claim_result::lost);

  CHECK(state.claim(1) == claim_result::won);
  CHECK_FALSE(state.park(1));

  CHECK_FALSE(state.interrupt());
  CHECK_FALSE(state.park(2));
  REQUIRE(state.park(2));
  CHECK(state.claim(1) == claim_result::lost);
  CHECK(state.interrupt());
  CHECK(state.claim(2) == claim_result::won);
  CHECK(state.finish().last_reference);
}

TEST_CASE("starvation: a fiber whose wakes always come first still lets others run", "[core]") {
  on_all_variants([] {
    std::atomic<bool> served{false};
    const auto other = spawn(on_core(this_core()), [&] { served = sleep_for(1us).has_value(); });
    while (!served) {
      detail::wait waiting("test");
      EXPECT(waiting.ticket().wake() && waiting.block() == wait_status::woken);
    }
    EXPECT(served.load());
  });
}

/// Where a waiter leaves its ticket. A taken ticket may be used however late.
class ticket_box {
 public:
  void put(detail::ticket waiter) {
    const std::lock_guard hold(mutex_);
    ticket_ = waiter;
  }

  detail::ticket take(detail::function_ref<void()> pause) {
    for (;; pause()) {
      const std::lock_guard hold(mutex_);
      if (ticket_.fiber != nullptr) return std::exchange(ticket_, {});
    }
  }

 private:
  std::mutex mutex_;
  detail::ticket ticket_;
};

TEST_CASE("stale wake: a wake that loses to a timeout never reaches the next wait", "[core]") {
  on_all_variants([] {
    const int rounds = scaled(300);
    ticket_box first;
    ticket_box second;
    std::atomic<int> second_signalled{0};
    int wakes_won = 0;
    auto waker = spawn(starting_on(1), [&] {
      for (int round = 1; round <= rounds; ++round) {
        const detail::ticket timed = first.take(yield);
        spin_for(round % 40 * 1us);
        wakes_won += timed.wake() ? 1 : 0;
        const detail::ticket next = second.take(yield);
        EXPECT(!timed.wake());
        second_signalled = round;
        EXPECT(next.wake());
      }
    });

    int waits_woken = 0;
    for (int round = 1; round <= rounds; ++round) {
      detail::wait timed("test");
      first.put(timed.ticket());
      const auto status = timed.block_until(now() + 10us, stop_level::cancel);
      waits_woken += status == wait_status::woken || !timed.give_up() ? 1 : 0;

      detail::wait next("test");
      second.put(next.ticket());
      EXPECT(next.block() == wait_status::woken);
      EXPECT_EQ(second_signalled.load(), round);
    }
    waker.join();
    EXPECT_EQ(waits_woken, wakes_won);
  });
}

TEST_CASE("lost wake: a plain thread wakes a fiber whose core is going to sleep", "[core]") {
  for (variant each : all_variants()) {
    each.settings.spin = {};
    ticket_box box;
    const int rounds = scaled(300);
    const std::jthread waker([&] {
      for (int round = 0; round < rounds; ++round) {
        const detail::ticket waiter = box.take(std::this_thread::yield);
        spin_for(round % 50 * 100ns);
        EXPECT(waiter.wake());
      }
    });
    run(each, [&] {
      for (int round = 0; round < rounds; ++round) {
        detail::wait waiting("test");
        box.put(waiting.ticket());
        EXPECT(waiting.block() == wait_status::woken);
      }
    });
  }
}

}  // namespace
}  // namespace weft::test
