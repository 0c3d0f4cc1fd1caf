// With stealing on or off, steady work takes no mutex. This counts the calls to pthread_mutex_lock.
#include <weft/weft.hpp>
#include "support/replaced.hpp"
#include "support/sockets.hpp"
#include "support/variants.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

namespace weft::test {
namespace {

std::atomic<long> mutexes_taken_on_cores{0};

/// Whether `work` soon comes to a round without a mutex. Earlier rounds fill the caches.
bool comes_to_take_no_mutex(detail::function_ref<void()> work) {
  for (int round = 0; round < 30; ++round) {
    const long before = mutexes_taken_on_cores;
    for (int count = 0; count < 300; ++count) work();
    if (mutexes_taken_on_cores == before) return true;
  }
  return false;
}

TEST_CASE("steady work takes no mutex, in any mode", "[reactor]") {
  NEEDS_NO_SANITIZER();  // which replaces the same function
  on_main_variants([] {
    std::mutex plain;
    EXPECT(!comes_to_take_no_mutex([&] { const std::lock_guard held(plain); }));

    unsigned turn = 0;
    EXPECT(comes_to_take_no_mutex([&] { spawn(starting_on(++turn), [] { yield(); }).join(); }));

    EXPECT(comes_to_take_no_mutex(
        [&] { in_parallel(++turn % 8 == 0 ? 100 : 1, [](unsigned /*index*/) { yield(); }); }));

    sharded<int> shards;
    const auto count = [](int& own) { ++own; };
    EXPECT(comes_to_take_no_mutex([&] {
      shards.call(++turn % shards.size(), count);
      shards.call_in_fiber(turn % shards.size(), count);
      shards.call_all(count);
    }));

    metrics::counter events("events_total", "Events");
    metrics::gauge level("level", "A level");
    metrics::histogram sizes("sizes", "Sizes", {1, 2});
    EXPECT(comes_to_take_no_mutex([&] {
      events.add();
      level.add();
      level.set(5);
      sizes.observe(1);
    }));

    net::listener source = net::listen("127.0.0.1:0");
    const net::address door = source.local_address();
    const task<> server = spawn([&] {
      net::serve(std::move(source), {.mobility = is_mobile() ? mobile : pinned},
                 [](net::connection& client) { client.write("x"); });
    });
    EXPECT(comes_to_take_no_mutex([&] {
      net::socket client = net::connect(door).value();
      read_to_end(client);
      client.reset();
    }));
  });
}

TEST_CASE("logging takes no mutex on a core", "[reactor]") {
  NEEDS_NO_SANITIZER();
  const descriptor real(::dup(STDERR_FILENO));
  ::dup2(descriptor(::open("/dev/null", O_WRONLY | O_CLOEXEC)).get(), STDERR_FILENO);
  bool none = false;
  runtime({.cores = 2}).run([&] { none = comes_to_take_no_mutex([] { log::info("a line"); }); });
  ::dup2(real.get(), STDERR_FILENO);
  CHECK(none);
}

}  // namespace
}  // namespace weft::test

#if !WEFT_SANITIZED
extern "C" int pthread_mutex_lock(pthread_mutex_t* mutex) noexcept {
  static const auto real = REPLACED(pthread_mutex_lock);
  if (weft::detail::core_base::current() != nullptr) ++weft::test::mutexes_taken_on_cores;
  return real(mutex);
}
#endif
