#include <weft/reactor/runtime.hpp>
#include "support/variants.hpp"

#include <unistd.h>
#include <set>
#include <stdexcept>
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
