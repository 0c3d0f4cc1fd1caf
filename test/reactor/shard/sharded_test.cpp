#include <weft/reactor/sharded.hpp>

#include <weft/reactor/runtime.hpp>
#include <weft/reactor/shard_of.hpp>
#include "support/process.hpp"
#include "support/variants.hpp"

#include <stdexcept>

namespace weft::test {
namespace {

struct tally {
  explicit tally(std::atomic<unsigned>& count) : alive(count) {
    sleep_for(1us).value();
    ++alive;
  }
  tally(const tally&) = delete;
  tally& operator=(const tally&) = delete;
  ~tally() {
    EXPECT(sleep_for(1us));
    EXPECT_EQ(this_core(), core);
    --alive;
  }

  std::atomic<unsigned>& alive;
  unsigned core = this_core();
  unsigned total = 0;
};

TEST_CASE("each shard is built and destroyed on its core, and calls are exclusive", "[reactor]") {
  on_all_variants([] {
    std::atomic<unsigned> alive{0};
    {
      sharded<tally> shards(alive);
      EXPECT_EQ(alive.load(), core_count());
      const auto calls = static_cast<unsigned>(scaled(400));
      in_parallel(8, [&](unsigned index) {
        for (unsigned call = 0; call < calls; ++call) {
          shards.call((index + call) % shards.size(), [](tally& shard) { ++shard.total; });
        }
      });
      for (unsigned shard = 0; shard < shards.size(); ++shard) {
        EXPECT_EQ(shards.call(shard, [](tally& own) { return own.core; }), shard);
        EXPECT_EQ(shards.call(shard, [](tally& own) { return own.total; }),
                  8 * calls / shards.size());
      }
    }
    EXPECT_EQ(alive.load(), 0);
  });
}

TEST_CASE("a call sees the same shard context, inline or not", "[reactor]") {
  on_all_variants([] {
    sharded<std::string> shards("text");
    for (unsigned shard = 0; shard < shards.size(); ++shard) {
      auto child = shards.call(shard, [&](std::string& own) {
        EXPECT(&shards.local() == &own);
        EXPECT(!is_mobile());
        return spawn([] { return is_mobile() ? ~0U : this_core(); });
      });
      EXPECT_EQ(child.join(), shard);

      auto&& copy = shards.call(shard, [](std::string& own) -> std::string& { return own; });
      copy = "changed";
      EXPECT_EQ(shards.call(shard, [](std::string& own) { return own; }), "text");
      EXPECT_THROWS(std::out_of_range,
                    shards.call(shard, [](std::string& own) { return own.at(9); }));
    }
    EXPECT_THROWS(std::out_of_range, shards.call(shards.size(), [](std::string& /*own*/) {}));
  });
}

TEST_CASE("a pinned fiber's call is inline on its own core, unless there is chaos", "[reactor]") {
  for (const bool chaos : {false, true}) {
    const auto totals = run({{.cores = 2, .chaos = chaos}}, [] {
      EXPECT_EQ(sharded<int>(5).call(0, [](int own) { return own; }), 5);
    });
    CHECK(totals[counter::calls_inline] == (chaos ? 0 : 1));
    CHECK(totals[counter::calls_answered] == (chaos ? 1 : 0));
  }
}

TEST_CASE("a cancelled fiber still builds, calls and destroys shards", "[reactor]") {
  on_all_variants([] {
    auto fiber = spawn([] {
      EXPECT(!sleep_until(never));
      std::atomic<unsigned> alive{0};
      sharded<tally> shards(alive);
      return shards.call(shards.size() - 1, [](tally& own) { return ++own.total; });
    });
    fiber.cancel();
    EXPECT_EQ(fiber.join(), 1);
  });
}

TEST_CASE("a shard's own fibers go on after its creator is cancelled", "[reactor]") {
  struct ticking {
    unsigned ticks = 0;
    task<> ticker = spawn([this] {
      while (sleep_for(10us)) ++ticks;
    });
  };
  on_main_variants([] {
    auto creator = spawn([] {
      sharded<ticking> shards;
      EXPECT(!sleep_until(never));
      const auto ticks = [&] { return shards.call(0, [](ticking& own) { return own.ticks; }); };
      poll_until([&, before = ticks()] { return ticks() > before + 2; });
    });
    creator.cancel();
    creator.join();
  });
}

TEST_CASE("life cycle: if one shard's constructor throws, the others are destroyed", "[reactor]") {
  struct fragile {
    explicit fragile(std::atomic<unsigned>& alive) {
      if (this_core() == core_count() - 1) throw std::domain_error("no");
      const shield finishing;
      part.emplace(alive);
    }
    std::optional<tally> part;
  };
  on_all_variants([] {
    std::atomic<unsigned> alive{0};
    EXPECT_THROWS(std::domain_error, sharded<fragile>(alive));
    EXPECT_EQ(alive.load(), 0);
  });
}

TEST_CASE("lost wake: calls reach a core that is just going to sleep", "[reactor]") {
  for (variant each : all_variants()) {
    each.settings.spin = {};
    run(each, [] {
      sharded<int> shards;
      for (int round = 1; round <= scaled(1000); ++round) {
        spin_for(round % 64 * 50ns);
        EXPECT_EQ(shards.call(shards.size() - 1, [](int& own) { return ++own; }), round);
      }
    });
  }
}

TEST_CASE("misuse of shards stops with a message, with stealing off too", "[reactor]") {
  check_panics("sharded::local() is for pinned fibers, but fiber \"rover\" is mobile", [] {
    sharded<int> shards;
    spawn({.mobility = mobile, .name = "rover"}, [&] { ++shards.local(); }).join();
  });
  for (const unsigned shard : {0U, 1U}) {
    check_panics("shard context, which cannot suspend",
                 [&] { sharded<int>().call(shard, [](int& /*own*/) { yield(); }); });
    check_panics("sharded::call() needs a fiber, but this code runs in shard context", [&] {
      sharded<int> shards;
      shards.call(shard, [&](int& /*own*/) { shards.call(shard, [](int& /*again*/) {}); });
    });
  }
}

TEST_CASE("shard_of is stable and even", "[reactor]") {
  // SplitMix64's first output from the seeds 0 and 1234567.
  CHECK(stable_hash(0) == 0xe220a8397b1dcdaf);
  CHECK(stable_hash(1234567) == 6457827717110365317);
  // FNV-1a's published value for "foobar".
  CHECK(stable_hash("foobar") == stable_hash(0x85944171f73967e8));

  std::array<int, 7> by_text{};
  std::array<int, 7> by_number{};
  for (int key = 0; key < 7000; ++key) {
    ++by_text.at(shard_of(fmt::format("key{}", key), 7));
    ++by_number.at(shard_of(key * 7, 7));
  }
  CHECK(std::ranges::min(by_text) > 900);
  CHECK(std::ranges::min(by_number) > 900);
}

}  // namespace
}  // namespace weft::test
