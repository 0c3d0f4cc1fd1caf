#include <weft/reactor/blocking.hpp>
#include <weft/reactor/runtime.hpp>
#include <weft/reactor/sharded.hpp>
#include "support/confine.hpp"
#include "support/process.hpp"
#include "support/variants.hpp"

#include <sys/mman.h>
#include <sys/resource.h>
#include <array>
#include <regex>

namespace weft::test {
namespace {

template <std::size_t Size>
[[gnu::noinline]] int use_stack(int depth) {
  std::array<char, Size> frame;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  frame[0] = 1;
  asm volatile("" : : "r"(frame.data()) : "memory");
  const int below = depth > 1 ? use_stack<Size>(depth - 1) : 0;
  asm volatile("" : : "r"(frame.data()) : "memory");
  return below + frame[0];
}

TEST_CASE("a fiber gets the stack size that it asks for", "[core]") {
  on_plain_runtime([] {
    EXPECT_EQ(spawn({.stack_size = 3 << 20}, [] { return use_stack<1 << 20>(2); }).join(), 2);
    EXPECT_THROWS(std::invalid_argument, spawn({.stack_size = largest_stack + 1}, [] {}));
  });
}

TEST_CASE("a fiber has as much stack as a thread, and so has the work that it hands on", "[core]") {
  check_succeeds([] {
    // The system's default for threads follows `ulimit -s`, and is only 2 MiB if that is unlimited.
    pthread_attr_t small;
    ::pthread_attr_init(&small);
    ::pthread_attr_setstacksize(&small, 2 << 20);
    ::pthread_setattr_default_np(&small);
    runtime({.cores = 2}).run([] {
      EXPECT_EQ(current_config().stack_size, 8 << 20);
      EXPECT_EQ(use_stack<1 << 20>(6), 6);
      sharded<int>().call_all([](int& /*own*/) { EXPECT_EQ(use_stack<1 << 20>(6), 6); });
      EXPECT_EQ(*blocking([] { return use_stack<1 << 20>(6); }), 6);
      EXPECT(std::regex_match("Bearer " + std::string(1000, 'x'),
                              std::regex("Bearer [A-Za-z0-9._-]+")));
    });
  });
}

TEST_CASE("where address space is limited, stacks are smaller and a line says so", "[core]") {
  NEEDS_NO_SANITIZER();  // sanitizers need terabytes of address space
  const auto stack_kib_under = [](body_ref confine) {
    const ending end = check_succeeds([&] {
      confine();
      runtime({.cores = 2}).run([] {
        std::vector<task<>> fibers(500);
        for (task<>& each : fibers) each = spawn([] { static_cast<void>(sleep_until(never)); });
        fmt::print("{}", current_config().stack_size >> 10);
      });
    });
    CHECK(end.says(fmt::format("fibers get stacks of {} KiB, because of", end.out)));
    return end.out;
  };
  const auto leave = [](int resource, const char* use, rlim_t mib) {
    lower_limit(resource, (status_kib(use) << 10) + (mib << 20));
  };
  CHECK(stack_kib_under([&] { leave(RLIMIT_AS, "VmSize", 512); }) == "256");
  CHECK(stack_kib_under([&] { leave(RLIMIT_AS, "VmSize", 16 << 10); }) == "1024");
  CHECK(stack_kib_under([&] { leave(RLIMIT_DATA, "VmData", 512); }) == "256");

  const scratch_folder folder;
  folder.write("policy", "2\n");
  folder.write("meminfo", "MemTotal: 9 kB\nCommitLimit: 8000000 kB\nCommitted_AS: 1000000 kB\n");
  const auto pretend_strict_overcommit = [&] {
    return pretend_files({{folder.path() / "policy", "/proc/sys/vm/overcommit_memory"},
                          {folder.path() / "meminfo", "/proc/meminfo"}});
  };
  NEEDS(process([&] { EXPECT(pretend_strict_overcommit()); }).wait().status == 0,
        "a user namespace");
  CHECK(stack_kib_under(pretend_strict_overcommit) == "512");
}

TEST_CASE("stack overflow: deep recursion and one huge frame both hit the guard", "[core]") {
  for (int (*overflow)() :
       {+[] { return use_stack<256>(1 << 20); }, +[] { return use_stack<600'000>(1); }}) {
    const ending end = process([&] {
                         runtime({.cores = 1, .stack_size = 256 << 10}).run([&] {
                           // Neighbours in the slab, which a frame that stepped over the guard
                           // would land in.
                           std::vector<task<>> neighbours(8);
                           for (task<>& each : neighbours)
                             each = spawn([] { static_cast<void>(sleep_until(never)); });
                           yield();
                           spawn({.name = "deep"}, overflow).join();
                         });
                       }).wait();
    INFO(end.err);
    CHECK((end.status == 128 + SIGSEGV || (sanitized() && end.status != 0)));
    CHECK(end.says("weft: fiber \"deep\" overflowed its stack of 256 KiB: raise stack_size"));
  }
}

TEST_CASE("stack overflow: an inline call's is its fiber's, and other faults are not", "[core]") {
  const auto in_fiber = [](body_ref body) {
    return process(
               [&] { runtime({.cores = 1}).run([&] { spawn({.name = "host"}, body).join(); }); })
        .wait();
  };
  CHECK(in_fiber([] {
          sharded<int>().call(0, [](int& /*own*/) { use_stack<256>(1 << 20); });
        }).says("fiber \"host\" overflowed"));
  const ending wild = in_fiber([] {
    *static_cast<volatile char*>(
        ::mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) = 1;
  });
  CHECK(wild.status != 0);
  CHECK_FALSE(wild.says("overflowed"));
}

TEST_CASE("fibers hold stack memory only while they run, and a burst's goes back", "[core]") {
  NEEDS_NO_SANITIZER();  // a sanitizer's own memory would swamp the figures
  // So would the symbols that a stall report reads.
  run({{.cores = 1, .stall_after = {}}}, [] {
    constexpr std::size_t count = 10'000;
    constexpr std::size_t page_kib = 4;
    const std::size_t before = status_kib("RssAnon");
    const auto grown = [&] { return std::max(status_kib("RssAnon"), before) - before; };

    std::vector<task<>> fibers(count);
    std::size_t asleep = 0;
    for (task<>& each : fibers) {
      each = spawn([&] {
        ++asleep;
        static_cast<void>(sleep_until(never));
      });
    }
    EXPECT(grown() < count * page_kib / 4);
    poll_until([&] { return asleep == count; });
    EXPECT(grown() >= count * page_kib * 3 / 4);

    for (task<>& each : fibers) each.cancel();
    while (grown() > count * page_kib / 4) sleep_for(50ms).value();  // not joined yet
  });
}

TEST_CASE("a spawn that cannot get a stack throws, and the runtime goes on", "[core]") {
  NEEDS_NO_SANITIZER();  // sanitizers need terabytes of address space
  const ending end = process([] {
                       runtime({.cores = 1}).run([] {
                         const rlim_t room = (status_kib("VmSize") << 10) + (rlim_t{256} << 20);
                         const rlimit limit{room, room};
                         EXPECT_EQ(::setrlimit(RLIMIT_AS, &limit), 0);
                         std::vector<task<>> fibers(10'000);
                         EXPECT_THROWS(std::system_error,
                                       std::ranges::generate(fibers, [] { return spawn([] {}); }));
                         fibers.clear();
                         EXPECT_EQ(spawn([] { return 1; }).join(), 1);
                       });
                     }).wait();
  INFO(end.err);
  CHECK(end.status == 0);
}

TEST_CASE("a runtime may stop while stacks are on their way back to another core", "[core]") {
  // A depot that lost stacks would keep mapping more.
  const auto address_space_after = [](int runs) {
    for (int each = 0; each < runs; ++each) {
      runtime({.cores = 2, .stall_after = {}}).run([each] {
        for (int count = 0; count < 40 + each; ++count) spawn_detached(on_core(1), [] {});
      });
    }
    return status_kib("VmSize");
  };
  const std::size_t before = address_space_after(5);
  const std::size_t after = address_space_after(40);
  CHECK((sanitized() || after < before + 800'000));  // That is about a hundred stacks.
}

}  // namespace
}  // namespace weft::test
