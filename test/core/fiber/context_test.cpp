#include <weft/reactor/blocking.hpp>
#include <weft/reactor/runtime.hpp>
#include <weft/reactor/sharded.hpp>
#include "support/sockets.hpp"
#include "support/variants.hpp"

#include <unistd.h>
#include <cerrno>
#include <cfenv>
#include <set>
#include <stdexcept>
#include <string>
#include <thread>
#include <tuple>

namespace weft::test {
namespace {

TEST_CASE("cached thread state: the current core agrees with gettid after a move", "[core]") {
  on_all_variants([] {
    std::vector<pid_t> threads(core_count());
    for (unsigned core = 0; core < threads.size(); ++core) {
      threads[core] = spawn(on_core(core), ::gettid).join();
    }
    std::set<unsigned> visited;
    for (int round = 0; round < 100; ++round) {
      const unsigned before = this_core();
      const pid_t thread_before = ::gettid();
      ::close(-1);
      const std::error_code error_before = last_os_error();
      yield();
      const unsigned after = this_core();
      std::ignore = ::access("", F_OK);
      EXPECT_EQ(last_os_error(), std::errc::no_such_file_or_directory);
      EXPECT_EQ(error_before, std::errc::bad_file_descriptor);
      EXPECT_EQ(threads[before], thread_before);
      EXPECT_EQ(threads[after], ::gettid());
      visited.insert(after);
    }
    if (current_config().chaos && is_mobile() && current_config().steal == steal_mode::off) {
      EXPECT_EQ(visited.size(), core_count());
    }
  });
}

/// `std::stol` sets and reads `errno` in inline code, on both sides of the wait.
[[gnu::noinline]] long parse_around_a_wait(const std::string& first, const std::string& second) {
  const long before = std::stoi(first);
  yield();
  return before ^ std::stol(second);
}

[[gnu::noinline]] std::pair<std::thread::id, std::thread::id> threads_around_a_move() {
  const std::thread::id before = std::this_thread::get_id();
  move_to_core((this_core() + 1) % core_count());
  return {before, std::this_thread::get_id()};
}

TEST_CASE("inline library code finds errno and the thread's identity after a move", "[core]") {
  on_all_variants([] {
    for (int round = 0; round < 20; ++round) {
      EXPECT_THROWS(std::out_of_range, parse_around_a_wait("12", "99999999999999999999999"));
      const auto [before, after] = spawn(on_core(0), threads_around_a_move).join();
      EXPECT_EQ(before != after, core_count() > 1);
    }
  });
}

TEST_CASE("errno survives every kind of wait, and what other code does meanwhile", "[core]") {
  on_all_variants([] {
    sharded<int> shards;
    in_parallel(4, [&](unsigned index) {
      const auto survives = [own = 1000 + static_cast<int>(index)](const auto& wait) {
        errno = own;
        wait();
        return errno == own;
      };
      const auto fail = [](auto&... /*unused*/) { ::close(-1); };
      EXPECT(survives(yield));
      EXPECT(survives([] { sleep_for(50us).value(); }));
      EXPECT(survives([&] { blocking(fail).value(); }));
      EXPECT(survives([&] { shards.call_all(fail); }));
      for (unsigned shard = 0; shard < shards.size(); ++shard) {
        EXPECT(survives([&] { shards.call(shard, fail); }));
      }
      socket_pair pair;
      EXPECT(survives([&] { pair = connected_pair(); }));
      auto writer = spawn([&] {
        sleep_for(200us).value();
        pair.near.close();
      });
      EXPECT(survives([&] { read_to_end(pair.far); }));
      EXPECT(survives([&] { writer.join(); }));
    });
  });
}

/// The direction in which arithmetic really rounds, and the one that the C library reports.
std::pair<double, int> rounding() {
  const volatile double one = 1;
  return {one / 10, std::fegetround()};
}

TEST_CASE("the rounding mode passes from a fiber to its work, and to nobody else", "[core]") {
  on_all_variants([] {
    sharded<int> shards;
    const auto usual = rounding();
    in_parallel(6, [&](unsigned index) {
      if (index % 2 == 0) std::fesetround(FE_DOWNWARD);
      const auto own = rounding();
      EXPECT_EQ(own.first == usual.first, index % 2 == 1);
      for (unsigned core = 0; core < core_count(); ++core) {
        auto child = spawn(on_core(core), rounding);
        yield();
        EXPECT(child.join() == own);
        EXPECT(shards.call(core, [](int& /*shard*/) { return rounding(); }) == own);
      }
      shards.call_all([&](int& /*shard*/) { EXPECT(rounding() == own); });
      EXPECT(*blocking(rounding) == own);
      EXPECT(rounding() == own);
    });
    EXPECT(rounding() == usual);
  });
}

TEST_CASE("a call leaves the rounding mode to its caller, wherever it ran", "[core]") {
  on_all_variants([] {
    sharded<int> shards;
    const auto usual = rounding();
    const auto round = [](int direction) {
      return [direction](int& /*shard*/) { std::fesetround(direction); };
    };
    for (unsigned core = 0; core < core_count(); ++core) {
      for (const int direction : {FE_DOWNWARD, FE_TONEAREST}) {
        shards.call(core, round(direction));
        EXPECT_EQ(std::fegetround(), direction);
      }
      shards.call_all(round(FE_UPWARD));
      EXPECT(shards.call(core, [](int& /*shard*/) { return rounding(); }) == usual);
      EXPECT(rounding() == usual);
    }
  });
}

template <class Number>
void divide_by_zero() {
  const volatile Number zero = 0;
  [[maybe_unused]] const volatile Number infinity = 1 / zero;
}

TEMPLATE_TEST_CASE("a fiber's floating-point exceptions are its own", "[core]", double,
                   long double) {
  on_all_variants([] {
    in_parallel(6, [&](unsigned index) {
      std::feclearexcept(FE_ALL_EXCEPT);
      const bool raises = index % 3 == 0;
      if (raises) divide_by_zero<TestType>();
      if (index % 3 == 1) ::feenableexcept(FE_DIVBYZERO);
      for (int turn = 0; turn < 10; ++turn) {
        if (raises) spawn(divide_by_zero<TestType>).join();
        yield();
        const volatile TestType one = 1;
        EXPECT(one + one == 2);  // another's exception would trap here
        EXPECT_EQ(std::fetestexcept(FE_DIVBYZERO) != 0, raises);
      }
    });
  });
}

/// `std::uncaught_exceptions` is declared pure, so a compiler may reuse its answer otherwise.
[[gnu::noinline]] int exceptions_in_flight() {
  asm volatile("" ::: "memory");
  return std::uncaught_exceptions();
}

struct suspends_while_unwinding {
  suspends_while_unwinding() = default;
  suspends_while_unwinding(const suspends_while_unwinding&) = delete;
  suspends_while_unwinding& operator=(const suspends_while_unwinding&) = delete;
  ~suspends_while_unwinding() {
    yield();
    EXPECT_EQ(exceptions_in_flight(), 1);
    EXPECT_EQ(spawn(exceptions_in_flight).join(), 0);
  }
};

void throw_and_suspend(const std::string& message) {
  try {
    const suspends_while_unwinding guard;
    throw std::runtime_error(message);
  } catch (...) {
    yield();
    EXPECT_EQ(exceptions_in_flight(), 0);
    EXPECT(spawn([] { return std::current_exception() == nullptr; }).join());
    throw;
  }
}

TEST_CASE("mixed exceptions: fibers that suspend while handling each keep their own", "[core]") {
  on_all_variants([] {
    in_parallel(8, [](unsigned index) {
      for (int round = 0; round < scaled(20); ++round) {
        const std::string message = fmt::format("{} {}", index, round);
        std::string caught;
        try {
          throw_and_suspend(message);
        } catch (const std::runtime_error& error) {
          yield();
          caught = error.what();
        }
        EXPECT_EQ(caught, message);
        EXPECT(std::current_exception() == nullptr);
      }
    });
  });
}

}  // namespace
}  // namespace weft::test
