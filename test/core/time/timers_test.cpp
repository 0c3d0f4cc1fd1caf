#include <weft/core/event.hpp>
#include <weft/core/interval.hpp>
#include <weft/core/local_timer.hpp>
#include "support/process.hpp"
#include "support/variants.hpp"

namespace weft::test {
namespace {

TEST_CASE("an interval follows its policy after a late tick, and does not drift", "[core]") {
  const auto next_after = [](missed_ticks policy, duration late) {
    interval ticks(10s, policy);
    const time_point due = ticks.next_tick();
    ticks.ticked(due + late);
    return ticks.next_tick() - due;
  };
  for (const auto policy : {missed_ticks::skip, missed_ticks::burst, missed_ticks::delay}) {
    CHECK(next_after(policy, 9s) == 10s);
  }
  CHECK(next_after(missed_ticks::skip, 35s) == 40s);
  CHECK(next_after(missed_ticks::burst, 35s) == 10s);
  CHECK(next_after(missed_ticks::delay, 35s) == 45s);
  CHECK_THROWS_AS(interval(0s), std::invalid_argument);
}

TEST_CASE("an interval's ticks are never early, and an interrupted one is still to come",
          "[core]") {
  on_all_variants([] {
    const time_point start = now();
    interval ticks(100us, missed_ticks::burst);
    for (int count = 1; count <= 5; ++count) {
      ticks.tick().value();
      EXPECT(now() - start >= count * 100us);
    }
    interval slow(1h);
    const time_point due = slow.next_tick();
    EXPECT(!with_timeout(10us, [&] { return slow.tick(); }));
    EXPECT(slow.next_tick() == due);
  });
}

TEST_CASE("a local timer can be moved, cancelled, and armed by its own callback", "[core]") {
  on_all_variants([] {
    spawn(on_core(core_count() - 1), [] {
      int fired = 0;
      event done;
      local_timer repeating([&] {
        EXPECT_EQ(this_core(), core_count() - 1);
        if (++fired == 3) return done.set();
        repeating.arm_after(0s);
      });
      local_timer withdrawn([] { EXPECT(false); });
      withdrawn.arm_after(10us);
      EXPECT(withdrawn.armed() && withdrawn.cancel() && !withdrawn.cancel());
      local_timer([] { EXPECT(false); }).arm_after(10us);

      repeating.arm_after(1h);
      const time_point due = now() + 100us;
      repeating.arm_at(due);
      done.wait().value();
      EXPECT(now() >= due && !repeating.armed());
      EXPECT_EQ(fired, 3);
    }).join();
  });
}

TEST_CASE("a local timer that is used from elsewhere stops with a message", "[core]") {
  check_panics("a local_timer was used on core 1, which did not make it: reach it with call()", [] {
    local_timer timer([] {});
    spawn(on_core(1), [&] { timer.arm_after(1s); }).join();
  });
  check_panics("local_timer is for pinned fibers", [] {
    local_timer timer([] {});
    spawn(mobile, [&] { timer.arm_after(1s); }).join();
  });
}

}  // namespace
}  // namespace weft::test
