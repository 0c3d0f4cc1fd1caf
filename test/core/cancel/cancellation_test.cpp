#include "support/variants.hpp"

#include <malloc.h>
#include <deque>

namespace weft::test {
namespace {

constexpr auto cancelled = std::errc::operation_canceled;
constexpr auto timed_out = std::errc::timed_out;

std::error_code wait_for_ever() {
  return sleep_until(never).error();
}

TEST_CASE("cancellation reaches descendants on other cores without their parent's help", "[core]") {
  on_all_variants([] {
    std::atomic<bool> waiting{false};
    std::atomic<bool> reached{false};
    auto parent = spawn([&] {
      auto child = spawn(starting_on(1), [&] {
        spawn(starting_on(2), [&] {
          waiting = true;
          EXPECT_EQ(wait_for_ever(), cancelled);
          reached = true;
        }).join();
      });
      poll_until([&] { return reached.load(); });
      EXPECT_EQ(spawn(wait_for_ever).join(), cancelled);  // born cancelled
    });
    poll_until([&] { return waiting.load(); });
    parent.cancel();
    parent.join();
    EXPECT(check_cancelled());
  });
}

TEST_CASE("a deadline is inherited, only tightens, and ends with its block", "[core]") {
  on_all_variants([] {
    const time_point deadline = now() + 500us;
    with_deadline(deadline, [&] {
      auto child = spawn(starting_on(1), [] { return with_timeout(1h, wait_for_ever); });
      EXPECT_EQ(child.join(), timed_out);
      EXPECT(now() >= deadline);
      EXPECT_EQ(check_cancelled().error(), timed_out);
      EXPECT_EQ(sleep_for(1us).error(), timed_out);
    });
    EXPECT(current_deadline() == never);
    EXPECT(sleep_for(1us));
  });
}

TEST_CASE("join passes on a deadline or a cancellation that the fiber did not inherit", "[core]") {
  on_all_variants([] {
    auto first = spawn(starting_on(1), wait_for_ever);
    EXPECT_EQ(with_timeout(100us, [&] { return first.join(); }), cancelled);

    auto second = spawn(starting_on(1), wait_for_ever);
    auto joiner = spawn([&] { return second.join(); });
    joiner.cancel();
    EXPECT_EQ(joiner.join(), cancelled);
  });
}

TEST_CASE("a shield keeps cancellation and deadline out until it ends", "[core]") {
  on_all_variants([] {
    auto fiber = spawn([] {
      EXPECT_EQ(wait_for_ever(), cancelled);
      task<std::error_code> escaped;
      with_timeout(0s, [&] {
        const shield clean_up;
        EXPECT(sleep_for(20us));
        EXPECT(spawn(starting_on(1), [] { return sleep_for(20us); }).join());
        EXPECT_EQ(with_timeout(20us, wait_for_ever), timed_out);
        escaped = spawn(starting_on(1), wait_for_ever);
      });
      poll_until([&] { return escaped.done(); });
      EXPECT_EQ(escaped.join(), cancelled);
      EXPECT_EQ(check_cancelled().error(), cancelled);
    });
    fiber.cancel();
    fiber.join();
  });
}

TEST_CASE("a fiber that outlives its parent still gets its ancestors' cancellation", "[core]") {
  on_all_variants([] {
    std::atomic<bool> orphaned{false};
    auto ancestor = spawn([&] {
      const auto parent = [] { return spawn(starting_on(2), wait_for_ever); };
      auto orphan = spawn(starting_on(1), [&] { return spawn(parent).join(); }).join();
      orphaned = true;
      poll_until([&] { return orphan.done(); });
      return orphan.join();
    });
    poll_until([&] { return orphaned.load(); });
    ancestor.cancel();
    EXPECT_EQ(ancestor.join(), cancelled);
  });
}

void run_leg(task<>& next) {
  next = spawn([&next] {
    while (next.joinable() && check_cancelled()) yield();
    if (check_cancelled()) run_leg(next);
  });
}

TEST_CASE("fibers that each hand over to a child leave no chain behind", "[core]") {
  on_plain_runtime([] {
    const std::size_t before = ::mallinfo2().uordblks;
    task<> next;
    run_leg(next);
    for (int leg = 0; leg < scaled(20'000); ++leg) std::exchange(next, {}).join();
    EXPECT(::mallinfo2().uordblks < before + 200'000);
  });
}

/// Spawns the fiber of `line[generation]`, which does the same for the next one once its own parent
/// has ended, and then ends too. The last waits for ever.
void beget(std::vector<task<>>& line, std::size_t generation, std::atomic<std::size_t>& born) {
  line[generation] = spawn([&, generation] {
    poll_until(
        [&] { return born > generation && (generation == 0 || line[generation - 1].done()); });
    if (generation + 1 < line.size()) return beget(line, generation + 1, born);
    EXPECT_EQ(wait_for_ever(), cancelled);
  });
  ++born;
}

TEST_CASE("cancelling a fiber that has ended reaches through descendants that have too", "[core]") {
  on_all_variants([] {
    constexpr std::size_t generations = 5;
    for (std::size_t chosen = 0; chosen + 1 < generations; ++chosen) {
      for (const bool others_joined : {false, true}) {
        std::vector<task<>> line(generations);
        std::atomic<std::size_t> born{0};
        beget(line, 0, born);
        poll_until([&] { return born == generations && line[generations - 2].done(); });
        for (std::size_t each = 0; others_joined && each + 2 < generations; ++each) {
          if (each != chosen) line[each].join();
        }
        line[chosen].cancel();
        line.back().join();
      }
    }
  });
}

TEST_CASE("a relay whose last few handles are kept leaves no chain behind either", "[core]") {
  on_plain_runtime([] {
    const std::size_t before = ::mallinfo2().uordblks;
    task<> next;
    run_leg(next);
    std::deque<task<>> kept;
    for (int leg = 0; leg < scaled(20'000); ++leg) {
      kept.push_back(std::exchange(next, {}));
      while (!kept.back().done()) yield();
      if (kept.size() > 3) kept.pop_front();
    }
    EXPECT(::mallinfo2().uordblks < before + 200'000);
  });
}

void nest(int depth, std::atomic<bool>& deepest) {
  if (depth == 0) {
    deepest = true;
    EXPECT_EQ(wait_for_ever(), cancelled);
  } else {
    spawn([&] { nest(depth - 1, deepest); }).join();
  }
}

TEST_CASE("a deep tree is cancelled from a small stack", "[core]") {
  on_plain_runtime([] {
    std::atomic<bool> deepest{false};
    auto root = spawn([&] { nest(scaled(5000), deepest); });
    poll_until([&] { return deepest.load(); });
    spawn({.stack_size = smallest_stack}, [&] { root.cancel(); }).join();
  });
}

}  // namespace
}  // namespace weft::test
