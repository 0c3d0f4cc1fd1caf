// Scopes and task sets that limit their fibers.
#include <weft/weft.hpp>
#include "support/variants.hpp"

namespace weft::test {
namespace {

TEST_CASE("a spawner waits at the limit of its scope or set", "[core]") {
  on_main_variants([] {
    std::atomic<int> alive{0};
    const auto work = [&] {
      EXPECT(++alive <= 3);
      sleep_for(20us).value();
      return --alive;
    };
    with_scope({.most_fibers = 3}, [&](scope& fibers) {
      for (unsigned each = 0; each < 30; ++each) fibers.spawn(starting_on(each), work);
    });
    task_set<int> set({.most_fibers = 3});
    for (unsigned each = 0; each < 30; ++each) set.spawn(starting_on(each), work);
    int taken = 0;
    while (set.next()) ++taken;
    EXPECT_EQ(taken, 30);
  });
}

TEST_CASE("a wait at the limit ends with the deadline or a member's failure, and starts nothing",
          "[core]") {
  on_main_variants([] {
    std::atomic<int> started{0};
    task_set set({.most_fibers = 1});
    EXPECT_THROWS(std::out_of_range,
                  set.spawn(on_core(99), [] {}));  // This must give its place back.
    set.spawn([] { std::ignore = sleep_until(never); });
    EXPECT_THROWS(std::system_error, with_timeout(1ms, [&] { set.spawn([&] { ++started; }); }));
    EXPECT_EQ(set.size(), 1);
    EXPECT_THROWS(std::domain_error, with_scope({.most_fibers = 1}, [&](scope& fibers) {
                    fibers.spawn([] { throw std::domain_error("no"); });
                    fibers.spawn([&] { ++started; });
                  }));
    EXPECT_EQ(started.load(), 0);
  });
}

TEST_CASE("members that all spawn at the limit do not wait for each other", "[core]") {
  on_main_variants([] {
    for (const bool through_child : {false, true}) {
      std::atomic<int> visited{0};
      std::atomic<int> alive{0};
      std::function<void(scope&, int)> visit = [&](scope& fibers, int depth) {
        ++visited;
        EXPECT(++alive <= 16);
        const auto branch = [&] {
          for (int child = 0; depth > 0 && child < 3; ++child)
            fibers.spawn([&visit, &fibers, depth] { visit(fibers, depth - 1); });
        };
        through_child ? spawn(branch).join() : branch();
        --alive;
      };
      with_scope({.most_fibers = 2}, [&](scope& fibers) { visit(fibers, 5); });
      EXPECT_EQ(visited.load(), 364);
    }
  });
}

}  // namespace
}  // namespace weft::test
