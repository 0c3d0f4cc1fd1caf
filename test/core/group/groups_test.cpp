// Making groups, and which group a fiber is in.
#include <weft/weft.hpp>
#include "support/metrics_text.hpp"
#include "support/variants.hpp"

#include <mutex>
#include <shared_mutex>

namespace weft::test {
namespace {

TEST_CASE("fibers inherit their group, also through calls", "[core]") {
  on_main_variants([] {
    const scheduling_group batch("batch");
    sharded<int> shards;
    partitioned<int> parts;
    const auto of_child = [](int& /*part*/) { return spawn(this_group); };
    for (const scheduling_group group : {batch, background_group}) {
      with_group(group, [&] {
        EXPECT(spawn(this_group).join() == group);
        EXPECT(spawn({.group = default_group}, this_group).join() == default_group);
        for (unsigned each = 0; each < core_count(); ++each) {
          EXPECT(shards.call(each, of_child).join() == group);
          EXPECT(parts.call(each, of_child).join() == group);
        }
      });
    }
    EXPECT_THROWS(std::domain_error, with_group(batch, [] { throw std::domain_error("no"); }));
    EXPECT(this_group() == default_group);
  });
}

TEST_CASE("a group's name and shares are checked, and its time is in the metrics", "[core]") {
  std::optional<scheduling_group> stale;
  on_plain_runtime([&] {
    const scheduling_group odd("a \"b\"", {.shares = 7});
    EXPECT(odd.name() == "a \"b\"" && odd.shares() == 7);
    EXPECT(scheduling_group("a \"b\"", {.shares = 8}) == odd && odd.shares() == 8);
    EXPECT_EQ(scheduling_group("a \"b\"").shares(), 8);
    for (const char* name : {"", "default", "background", "two\nlines"}) {
      EXPECT_THROWS(std::invalid_argument, scheduling_group(name));
    }
    EXPECT_THROWS(std::invalid_argument, odd.set_shares(0));
    EXPECT_THROWS(std::invalid_argument, odd.set_shares(most_shares + 1));
    EXPECT_THROWS(std::invalid_argument, background_group.set_shares(1));
    for (int each = 0; each < 13; ++each) stale.emplace(std::to_string(each));
    EXPECT_THROWS(std::invalid_argument, scheduling_group("one too many"));

    with_group(odd, [] { burn(2ms); });
    const std::string text = metrics::text();
    EXPECT(sample_in(text, R"(weft_group_busy_seconds_total{core="0",group="a \"b\""})") >= 0.002);
    EXPECT_EQ(sample_in(text, R"(weft_group_busy_seconds_total{core="0",group="background"})"),
              0.0);
    EXPECT_EQ(sample_in(text, R"(weft_group_shares{group="default"})"), 100.0);
  });
  on_plain_runtime([&] { EXPECT_THROWS(std::invalid_argument, spawn({.group = stale}, [] {})); });
}

TEST_CASE("fibers of all groups share locks, shards and partitions on real cores", "[core]") {
  on_main_variants([] {
    const std::array groups{default_group, background_group,
                            scheduling_group("other", {.shares = 5})};
    mutex outer;
    shared_mutex inner;
    long guarded = 0;
    sharded<long> shards;
    partitioned<long> parts({.count = 2});
    const int rounds = scaled(200);
    in_parallel(9, [&](unsigned index) {
      for (unsigned round = 0; std::cmp_less(round, rounds); ++round) {
        with_group(groups.at((index + round / 16) % groups.size()), [&] {
          const auto add = [](long& count) { ++count; };
          round % 8 == 0 ? shards.call_all(add) : shards.call(round % core_count(), add);
          const std::shared_lock reading(inner);
          parts.call(round, add);
          const std::lock_guard held(outer);
          const long before = guarded;
          yield();
          guarded = before + 1;
        });
        if (round % 32 == index) const std::lock_guard writing(inner);
      }
    });
    EXPECT_EQ(guarded, 9 * rounds);
    EXPECT_EQ(parts.map_reduce([](long count) { return count; }, 0L, std::plus()), 9 * rounds);
  });
}

}  // namespace
}  // namespace weft::test
