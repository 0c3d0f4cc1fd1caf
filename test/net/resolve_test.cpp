// A name server that is silent holds up nothing but the callers who wait for it.
#include <weft/net/resolve.hpp>

#include <weft/fs/operations.hpp>
#include <weft/reactor/blocking.hpp>
#include <weft/reactor/runtime.hpp>
#include "support/confine.hpp"
#include "support/variants.hpp"

#include <dlfcn.h>
#include <netdb.h>
#include <unistd.h>

namespace {
std::atomic<unsigned> silent_lookups{0};
}

/// Names under .invalid never get an answer, and never reach the real resolver.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" int getaddrinfo(const char* name, const char* service, const addrinfo* hints,
                           addrinfo** found) {
  if (name != nullptr && std::string_view(name).ends_with(".invalid")) {
    for (++silent_lookups;;) ::pause();
  }
  static auto* const real =
      reinterpret_cast<decltype(getaddrinfo)*>(::dlsym(RTLD_NEXT, "getaddrinfo"));
  return real(name, service, hints, found);
}

namespace weft::test {
namespace {

void give_up_on(unsigned callers, unsigned names) {
  in_parallel(callers, [names](unsigned index) {
    const std::string name = fmt::format("db{}.invalid:1", index % names);
    EXPECT_EQ(with_timeout(50ms, [&] { return net::resolve(name).error(); }), std::errc::timed_out);
  });
}

TEST_CASE("a silent name server holds up no file, no other name and no stop", "[net]") {
  for (const backend driver : backends()) {
    check_succeeds([driver] {
      runtime({.cores = 2, .backend = driver}).run([] {
        give_up_on(200, 100);
        EXPECT(fs::read_file("/proc/self/comm", 100));
        EXPECT(blocking([] {}));
        EXPECT(net::resolve("localhost:1"));
      });
      EXPECT(silent_lookups > 0 && silent_lookups <= 100);
    });
  }
}

TEST_CASE("look-ups take at most 1,024 threads", "[net]") {
  NEEDS(!sanitized() && !emulated(), "a machine and a build in which a thousand threads are cheap");
  const ending end = check_succeeds([] {
    runtime({.cores = 1}).run([] {
      for (int round = 0; round < 50 && silent_lookups < 1024; ++round) give_up_on(1100, 1100);
      if (silent_lookups < 1024) return fmt::print("a limit of more than 1,024 threads");
      give_up_on(1100, 1100);
      EXPECT_EQ(silent_lookups.load(), 1024);
    });
  });
  NEEDS(end.out.empty(), end.out);
}

}  // namespace
}  // namespace weft::test
