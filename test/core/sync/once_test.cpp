#include <weft/core/once.hpp>

#include <weft/core/event.hpp>
#include <weft/reactor/blocking.hpp>
#include <weft/reactor/sharded.hpp>
#include "support/process.hpp"
#include "support/variants.hpp"

#include <stdexcept>

namespace weft::test {
namespace {

TEST_CASE("once: many fibers wait for one initialiser that waits itself", "[sync]") {
  on_all_variants([] {
    once<std::atomic<int>> value;
    int runs = 0;
    const auto get = [&]() -> std::atomic<int>& {
      return value.get([&] {
        ++runs;
        sleep_for(300us).value();
        return std::atomic<int>(100);
      });
    };
    in_parallel(8, [&](unsigned /*index*/) { ++get(); });
    EXPECT_EQ(runs, 1);
    EXPECT_EQ(sharded<int>().call(0, [&](int& /*shard*/) { return get().load(); }), 108);
    EXPECT_EQ(*blocking([&] { return get().load(); }), 108);
  });
}

TEST_CASE("once: after an initialiser throws, the next caller tries", "[sync]") {
  on_all_variants([] {
    once_flag flag;
    int runs = 0;
    std::atomic<int> failures{0};
    const auto third_time_lucky = [&] {
      yield();
      if (++runs < 3) throw std::range_error("not yet");
    };
    in_parallel(6, [&](unsigned /*index*/) {
      failures += throws<std::range_error>([&] { call_once(flag, third_time_lucky); }) ? 1 : 0;
    });
    EXPECT_EQ(runs, 3);
    EXPECT_EQ(failures.load(), 2);
  });
}

TEST_CASE("once: a waiter's deadline ends its own wait and nobody else's", "[sync]") {
  on_all_variants([] {
    once<int> value;
    event begun;
    event may_end;
    auto first = spawn([&] {
      return value.get([&] {
        begun.set();
        may_end.wait().value();
        return 1;
      });
    });
    begun.wait().value();
    const auto second = [&] { return value.get([] { return 2; }); };
    EXPECT_THROWS(std::system_error, with_timeout(200us, second));
    may_end.set();
    EXPECT_EQ(first.join(), 1);
    EXPECT_EQ(with_timeout(0s, second), 1);
  });
}

TEST_CASE("once: an initialiser that needs itself stops with a message", "[sync]") {
  check_panics("call_once() was called by its own initialiser", [] {
    once_flag flag;
    call_once(flag, [&] { call_once(flag, [] {}); });
  });
}

}  // namespace
}  // namespace weft::test
