#include <weft/core/combinators.hpp>
#include <weft/core/event.hpp>
#include <weft/core/scope.hpp>
#include <weft/core/task_set.hpp>
#include "support/variants.hpp"

#include <algorithm>
#include <stdexcept>

namespace weft::test {
namespace {

result<void> sleep_for_ever() {
  return sleep_until(never);
}

TEST_CASE("a scope waits for its fibers, and for those that they add", "[sync]") {
  on_all_variants([] {
    std::atomic<int> finished{0};
    const int value = with_scope([&](scope& fibers) {
      for (unsigned index = 0; index < 4; ++index) {
        fibers.spawn(starting_on(index), [&] {
          sleep_for(20us).value();
          fibers.spawn([&] { ++finished; });
        });
      }
      return 7;
    });
    EXPECT_EQ(value, 7);
    EXPECT_EQ(finished.load(), 4);
  });
}

TEST_CASE("a scope's first failure cancels the other fibers and the body, and no more", "[sync]") {
  on_all_variants([] {
    std::error_code sibling;
    EXPECT_THROWS(std::range_error, with_scope([&](scope& fibers) {
                    fibers.spawn(starting_on(1), [&] { sibling = sleep_for_ever().error(); });
                    fibers.spawn(starting_on(2), [] { throw std::range_error("first"); });
                    sleep_for_ever().value();
                  }));
    EXPECT_EQ(sibling, std::errc::operation_canceled);
    EXPECT(sleep_for(1us));

    EXPECT_THROWS(std::range_error, with_scope([](scope& fibers) {
                    fibers.spawn(starting_on(1), sleep_for_ever);
                    throw std::range_error("the body");
                  }));
    EXPECT_THROWS(std::system_error, with_scope([](scope& fibers) {
                    fibers.spawn([] { return result<int>(errc::too_long); });
                  }));
  });
}

TEST_CASE("a scope that cancels itself has not failed; one that is cancelled has", "[sync]") {
  on_all_variants([] {
    with_scope([](scope& fibers) {
      fibers.spawn(starting_on(1), sleep_for_ever);
      fibers.cancel();
      sleep_for_ever().value();
    });
    const auto gave_up = with_scope([](scope& fibers) -> result<void> {
      fibers.spawn(starting_on(1), sleep_for_ever);
      return errc::too_long;
    });
    EXPECT_EQ(gave_up.error(), errc::too_long);
    with_scope([](scope& fibers) {
      with_timeout(20us, [&] {
        fibers.spawn([] { EXPECT_EQ(sleep_for_ever().error(), std::errc::timed_out); });
      });
    });
    const auto endless = [] {
      with_scope([](scope& fibers) { fibers.spawn(starting_on(1), sleep_for_ever); });
    };
    EXPECT_THROWS(std::system_error, with_timeout(20us, endless));
    auto outer = spawn(endless);
    outer.cancel();
    EXPECT_THROWS(std::system_error, outer.join());
  });
}

TEST_CASE("a task set gives results as they finish", "[sync]") {
  on_all_variants([] {
    std::array<event, 3> go;
    std::atomic<bool> last_ended{false};
    {
      task_set<unsigned> fibers;
      EXPECT_EQ(fibers.next().error(), errc::closed);
      for (unsigned index = 0; index < go.size(); ++index) {
        fibers.spawn(starting_on(index), [&, index] {
          go.at(index).wait().value();
          if (index == 1) throw std::range_error("second");
          return index;
        });
      }
      fibers.spawn([&] { return (last_ended = !sleep_for_ever()) ? 1U : 0U; });
      EXPECT_EQ(with_timeout(10us, [&] { return fibers.next().error(); }), std::errc::timed_out);
      go[2].set();
      EXPECT_EQ(*fibers.next(), 2);
      go[1].set();
      EXPECT_THROWS(std::range_error, fibers.next());
      go[0].set();
      EXPECT_EQ(*fibers.next(), 0);
      EXPECT_EQ(fibers.size(), 1);
    }
    EXPECT(last_ended.load());
  });
}

TEST_CASE("wait_all runs its functions at once, and gives all their values", "[sync]") {
  on_all_variants([] {
    event handshake;
    const auto [number, nothing, unwrapped] =
        wait_all([&] { return handshake.wait() ? 1 : 0; }, [&] { handshake.set(); },
                 [] { return result<int>(2); });
    EXPECT_EQ(number + unwrapped, 3);
    EXPECT_THROWS(std::system_error,
                  wait_all(sleep_for_ever, [] { return result<int>(errc::too_long); }));
    EXPECT_THROWS(std::range_error, wait_all(sleep_for_ever, [] { throw std::range_error("x"); }));
  });
}

TEST_CASE("wait_first gives the winner's value, once the losers are cancelled", "[sync]") {
  on_all_variants([] {
    std::error_code loser;
    const auto winner = wait_first([&] { loser = sleep_for_ever().error(); },
                                   [] { return std::string("won"); }, sleep_for_ever);
    EXPECT_EQ(std::get<1>(winner), "won");
    EXPECT_EQ(loser, std::errc::operation_canceled);
    EXPECT_THROWS(std::range_error,
                  wait_first(sleep_for_ever, [] { throw std::range_error("x"); }));
    EXPECT(check_cancelled());
  });
}

TEST_CASE("parallel_for does each piece once, in at most so many mobile fibers", "[sync]") {
  on_all_variants([] {
    std::vector<int> runs(100);
    std::atomic<int> active{0};
    EXPECT(parallel_for(runs.size(), 3, [&](std::size_t index) {
      EXPECT(is_mobile() && ++active <= 3);
      yield();
      ++runs[index];
      --active;
    }));
    EXPECT_EQ(std::ranges::count(runs, 1), runs.size());
    EXPECT(parallel_for(0, [](std::size_t /*index*/) { EXPECT(false); }));
  });
}

TEST_CASE("parallel_for stops at a failure or a deadline, and says so", "[sync]") {
  on_all_variants([] {
    constexpr std::size_t endless = std::size_t{1} << 60;
    EXPECT_THROWS(std::range_error, parallel_for(endless, [](std::size_t index) {
                    if (index == 50) throw std::range_error("piece");
                  }));
    EXPECT_EQ(
        with_timeout(200us, [] { return parallel_for(endless, [](std::size_t /*index*/) {}); })
            .error(),
        std::errc::timed_out);
  });
}

}  // namespace
}  // namespace weft::test
