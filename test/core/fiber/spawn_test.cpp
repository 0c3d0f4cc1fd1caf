#include <weft/reactor/runtime.hpp>
#include "support/process.hpp"
#include "support/variants.hpp"

#include <memory>
#include <stdexcept>

namespace weft::test {
namespace {

TEST_CASE("join returns the fiber's value or throws its exception", "[core]") {
  on_all_variants([] {
    EXPECT_EQ(spawn([] { return 42; }).join(), 42);
    EXPECT_EQ(*spawn(starting_on(1), [] { return std::make_unique<int>(7); }).join(), 7);
    EXPECT_THROWS(std::range_error, spawn([] { throw std::range_error("lost"); }).join());

    auto finished = spawn([] { return std::string(100, 'x'); });
    poll_until([&] { return finished.done(); });
    EXPECT_EQ(finished.join(), std::string(100, 'x'));
    EXPECT(!finished.joinable());
  });
}

int fibonacci(int n) {
  if (n < 2) return n;
  auto other = spawn([n] { return fibonacci(n - 1); });
  return fibonacci(n - 2) + other.join();
}

TEST_CASE("a tree of fibers", "[core]") {
  on_all_variants([] { EXPECT_EQ(fibonacci(sanitized() ? 9 : 16), sanitized() ? 34 : 987); });
}

TEST_CASE("a closure is destroyed before join returns, whatever its size", "[core]") {
  struct alignas(256) bulky {
    std::array<char, 5000> bytes{};
  };
  on_main_variants([] {
    const auto shared = std::make_shared<int>();
    spawn(starting_on(1), [shared, large = bulky{}] {
      EXPECT_EQ(reinterpret_cast<std::uintptr_t>(&large) % alignof(bulky), 0);
    }).join();
    EXPECT_EQ(shared.use_count(), 1);
  });
}

TEST_CASE("children have their parent's mobility unless they name a core", "[core]") {
  on_all_variants([] {
    EXPECT_EQ(spawn(is_mobile).join(), is_mobile());
    EXPECT(spawn(mobile, is_mobile).join());
    EXPECT(!spawn(on_core(0), is_mobile).join());
    EXPECT_THROWS(std::out_of_range, spawn(on_core(core_count()), [] {}));
  });
}

TEST_CASE("a pinned fiber stays on its core", "[core]") {
  on_all_variants([] {
    in_parallel(8, [](unsigned index) {
      const unsigned core = index % core_count();
      spawn(on_core(core), [core] {
        for (int round = 0; round < 10; ++round) {
          yield();
          sleep_for(1us).value();
          EXPECT_EQ(this_core(), core);
        }
      }).join();
    });
  });
}

TEST_CASE("a mobile fiber moves at every suspension under chaos, and never with stealing off",
          "[core]") {
  for (const bool chaos : {false, true}) {
    run({{.cores = 4, .chaos = chaos}, mobile}, [chaos] {
      const auto moves = [](const auto& suspend) {
        const unsigned before = this_core();
        suspend();
        return this_core() != before;
      };
      for (int round = 0; round < 20; ++round) {
        EXPECT_EQ(moves(yield), chaos);
        EXPECT_EQ(moves([] { sleep_for(1us).value(); }), chaos);
      }
    });
  }
}

TEST_CASE("destroying a task cancels its fiber and waits for it", "[core]") {
  on_all_variants([] {
    std::error_code seen;
    {
      const auto sleeper = spawn(starting_on(1), [&] { seen = sleep_until(never).error(); });
    }
    EXPECT_EQ(seen, std::errc::operation_canceled);
  });
}

TEST_CASE("stopping cancels detached fibers and waits for them", "[core]") {
  for (const variant& each : all_variants()) {
    std::atomic<unsigned> ended{0};
    run(each, [&] {
      for (unsigned index = 0; index < 8; ++index) {
        spawn_detached(starting_on(index), [&, index] {
          EXPECT_EQ(sleep_until(never).error(), std::errc::operation_canceled);
          spawn_detached(starting_on(index + 1), [&] { ++ended; });
        });
      }
    });
    CHECK(ended == 8);
  }
}

TEST_CASE("an exception that nobody takes is reported", "[core]") {
  const ending end =
      process([] {
        runtime({.cores = 1, .backend = backend::epoll, .stall_after = {}}).run([] {
          spawn_detached({.name = "loner"}, [] { throw std::runtime_error("first"); });
          const auto unjoined = spawn([] { throw std::runtime_error("second"); });
          const auto cancelled = spawn([] { sleep_until(never).value(); });
        });
      }).wait();
  CHECK(end.status == 0);
  CHECK(end.says("unhandled exception in fiber \"loner\": first\n"));
  CHECK(end.says("unhandled exception in an unnamed fiber: second\n"));
  CHECK(std::ranges::count(end.err, '\n') == 2);
}

TEST_CASE("misuse of fibers stops with a message", "[core]") {
  check_panics("name one with weft::on_core()",
               [] { spawn(mobile, [] { spawn(pinned, [] {}).join(); }).join(); });
  check_panics("a task can be joined once", [] { task<>().join(); });
  const ending end = process([] { yield(); }).wait();
  CHECK(end.status == 128 + SIGABRT);
  CHECK(end.says("yield() was used on a thread that is not one of weft's cores"));
}

}  // namespace
}  // namespace weft::test
