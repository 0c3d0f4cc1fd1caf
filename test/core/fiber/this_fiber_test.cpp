#include <weft/core/fiber_local.hpp>
#include <weft/reactor/sharded.hpp>
#include "support/process.hpp"
#include "support/variants.hpp"

#include <unistd.h>

namespace weft::test {
namespace {

TEST_CASE("a fiber has its own copy of its name", "[core]") {
  on_plain_runtime([] {
    auto named = spawn({.name = std::string(40, 'n')}, [] { return std::string(fiber_name()); });
    EXPECT_EQ(named.join(), std::string(23, 'n'));
    EXPECT(spawn([] { return fiber_name().empty(); }).join());
  });
}

struct noted {
  noted() = default;
  noted(const noted&) = delete;
  noted& operator=(const noted&) = delete;
  ~noted() {
    yield();
    if (ended != nullptr) ++*ended;
  }

  unsigned number = 0;
  std::atomic<int>* ended = nullptr;
};

TEST_CASE("a fiber-local value follows its fiber, and ends with it", "[core]") {
  on_all_variants([] {
    const fiber_local<noted> own;
    const fiber_local<int> other;
    std::atomic<int> ended{0};
    *other = 9;
    in_parallel(6, [&](unsigned index) {
      EXPECT_EQ(*other, 0);
      own->number = index;
      own->ended = &ended;
      for (int round = 0; round < 5; ++round) {
        yield();
        EXPECT_EQ(own->number, index);
      }
    });
    EXPECT_EQ(ended.load(), 6);
    EXPECT_EQ(*other, 9);
  });
}

TEST_CASE("a pinned fiber that moves is pinned to its new core", "[core]") {
  on_all_variants([] {
    spawn(on_core(0), [] {
      sharded<unsigned> shards;
      for (unsigned core = core_count(); core-- > 0;) {
        move_to_core(core);
        sleep_for(1us).value();
        EXPECT_EQ(this_core(), core);
        shards.local() = core + 1;
        EXPECT_EQ(shards.call(core, [](unsigned own) { return own; }), core + 1);
      }
    }).join();
    EXPECT_THROWS(std::out_of_range, move_to_core(core_count()));
  });
}

TEST_CASE("stay_on_core keeps a mobile fiber on its thread, and grants nothing", "[core]") {
  on_all_variants([] {
    in_parallel(6, [](unsigned /*index*/) {
      const stay_on_core outer;
      const pid_t thread = ::gettid();
      {
        const stay_on_core inner;
      }
      for (int round = 0; round < 10; ++round) {
        spin_for(20us);
        yield();
        sleep_for(1us).value();
        EXPECT_EQ(::gettid(), thread);
      }
    });
  });
  run({{.cores = 2, .chaos = true}, mobile}, [] {
    {
      const stay_on_core briefly;
    }
    const unsigned before = this_core();
    yield();
    EXPECT(this_core() != before);
  });
  check_panics("sharded::local() is for pinned fibers", [] {
    sharded<int> shards;
    spawn(mobile, [&] {
      const stay_on_core guard;
      ++shards.local();
    }).join();
  });
}

}  // namespace
}  // namespace weft::test
