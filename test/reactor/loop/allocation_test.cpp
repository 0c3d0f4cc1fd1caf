// The test program's malloc counts its calls, unless a sanitizer has replaced it already.
#include <weft/core/channel.hpp>
#include <weft/core/mutex.hpp>
#include <weft/core/scope.hpp>
#include <weft/core/select.hpp>
#include <weft/reactor/partitioned.hpp>
#include <weft/reactor/sharded.hpp>
#include "support/sockets.hpp"
#include "support/variants.hpp"

#if !WEFT_SANITIZED

namespace {
std::atomic<std::size_t> allocations{0};
}

// NOLINTBEGIN(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name)
extern "C" {
void* __libc_malloc(std::size_t size);
void* __libc_memalign(std::size_t alignment, std::size_t size);

void* malloc(std::size_t size) noexcept {
  allocations.fetch_add(1, std::memory_order_relaxed);
  return __libc_malloc(size);
}

void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept {
  allocations.fetch_add(1, std::memory_order_relaxed);
  return __libc_memalign(alignment, size);
}
}
// NOLINTEND(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name)

namespace weft::test {
namespace {

/// A cache fills the first time that a fiber is stolen to its core, whenever that is. So this looks
/// for a long stretch without an allocation, which no operation that allocates can have.
bool settles(body_ref operation) {
  for (int attempt = 0; attempt < 100; ++attempt) {
    const std::size_t before = allocations;
    for (int round = 0; round < 200; ++round) operation();
    if (allocations == before) return true;
  }
  return false;
}

TEST_CASE("steady-state operations allocate nothing", "[reactor]") {
  on_main_variants([] {
    std::string kept;
    EXPECT(!settles([&] { kept = std::string(100, 'x'); }));

    EXPECT(settles([] { spawn([] { return 1; }).join(); }));
    EXPECT(settles([] { spawn(starting_on(1), yield).join(); }));
    EXPECT(settles([] { with_scope([](scope& fibers) { fibers.spawn(on_core(1), yield); }); }));
    EXPECT(settles([] { with_timeout(1h, [] { sleep_for(1us).value(); }); }));

    mutex guard;
    EXPECT(settles([&] {
      std::unique_lock held(guard);
      auto contender = spawn([&] { const std::lock_guard second(guard); });
      yield();
      held.unlock();
      contender.join();
    }));

    const auto requests = make_channel<oneshot_sender<int>>(1);
    const auto answering = spawn(starting_on(1), [&] {
      while (auto reply = requests.rx.receive()) reply->send(1);
    });
    EXPECT(settles([&] {
      auto reply = make_oneshot<int>();
      requests.tx.send(std::move(reply.tx)).value();
      select(on_receive(reply.rx, [](result<int> got) { got.value(); }), on_timeout(1h, [] {}))
          .value();
    }));

    sharded<int> shards;
    EXPECT(settles([&] {
      for (const unsigned shard : {0U, 1U}) shards.call(shard, [](int& own) { return ++own; });
      shards.call_all([](int& own) { ++own; });
    }));

    partitioned<int> parts({.count = 2});
    const auto rival = spawn(starting_on(1), [&] {
      for (; sleep_for(1us);) parts.call(0, [](int& /*part*/) { spin_for(5us); });
    });
    EXPECT(settles([&] {
      for (const int key : {0, 3}) parts.call(key, [](int& part) { return ++part; });
      parts.read(0, [](int part) { return part; });
    }));

    const test_server echo({}, [](net::connection& client) {
      while (const auto line = client.read_line(10)) client.print("{}\n", *line);
    });
    net::connection stream(echo.connect());
    EXPECT(settles([&] {
      stream.write("ping\n");
      stream.read_line(10).value();
    }));
  });
}

}  // namespace
}  // namespace weft::test

#endif
