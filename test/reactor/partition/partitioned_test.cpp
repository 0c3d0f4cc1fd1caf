#include <weft/reactor/partitioned.hpp>

#include <weft/weft.hpp>
#include "support/process.hpp"
#include "support/variants.hpp"

#include <cfenv>
#include <functional>
#include <map>
#include <stdexcept>

namespace weft::test {
namespace {

/// Two numbers that differ only in the middle of a write.
struct twins {
  long first = 0;
  long second = 0;
};

TEST_CASE("a partition's calls are exclusive, and its reads see none half done", "[reactor]") {
  on_all_variants([] {
    partitioned<twins> parts({.count = 3});
    const int rounds = scaled(300);
    in_parallel(8, [&](unsigned index) {
      for (int round = 0; round < rounds; ++round) {
        const duration length = round % 50 < 45 ? 0us : 5us;
        const long written = parts.call(round, [&](twins& part) {
          ++part.first;
          spin_for(length);
          return ++part.second;
        });
        EXPECT(parts.read(round, [&](const twins& part) {
          spin_for(length);
          return part.first == part.second && part.first >= written;
        }));
        if (index != 0 || round % 16 != 0) continue;
        const auto gap = [](const twins& part) { return part.first - part.second; };
        EXPECT_EQ(std::as_const(parts).map_reduce(gap, 0L, std::plus()), 0);
      }
    });
    EXPECT_EQ(std::as_const(parts).map_reduce(&twins::first, 0L, std::plus()), 8 * rounds);
    EXPECT_EQ(parts.read(0, &twins::first), parts.call(0, &twins::second));
  });
}

TEST_CASE("partitions may be destroyed as soon as their last call has returned", "[reactor]") {
  on_main_variants([] {
    for (int round = 0; round < scaled(100); ++round) {
      partitioned<int> parts({.count = 4});
      in_parallel(4, [&](unsigned /*index*/) {
        // The first partition uses up the slice, so the loop lines up the others.
        parts.call_all([](int& part) { spin_for(part++ == 0 ? 60us : 0us); });
      });
      EXPECT_EQ(parts.map_reduce(std::identity(), 0, std::plus()), 16);
    }
  });
}

TEST_CASE("a key has the same partition on any number of cores", "[reactor]") {
  on_main_variants([] {
    partitioned<int> parts;
    EXPECT_EQ(parts.size(), 1024);
    EXPECT_EQ(parts.partition_of(0), 0xe220a8397b1dcdaf >> 54);
    EXPECT_EQ(parts.partition_of("ada"), parts.partition_of(std::string("ada")));
    parts.call("ada", [](int& part) { part = 7; });
    EXPECT_EQ(parts.call_all([](int part) { return part; }).at(parts.partition_of("ada")), 7);
  });
}

TEST_CASE("with stealing off a partition runs at home, and a batch is one message a core",
          "[reactor]") {
  const auto totals = run({{.cores = 4}}, [] {
    partitioned<int> parts;
    std::vector<std::pair<int, unsigned>> items(500);
    for (int key = 0; auto& each : items) each.first = key++;
    parts.call_batch(items, &std::pair<int, unsigned>::first,
                     [](int& /*part*/, auto& item) { item.second = this_core(); });
    for (const auto& [key, core] : items) EXPECT_EQ(core, shard_of(key));
  });
  CHECK(totals[counter::calls_answered] == 4);

  for (const unsigned count : {1U, 2U, 1000U, most_partitions}) {
    const auto counted = run({{.cores = 3}}, [count] {
      partitioned<int> parts({.count = count});
      for (int key = 0; key < 100; ++key) {
        EXPECT_EQ(parts.read(key, [](int /*part*/) { return this_core(); }),
                  parts.partition_of(key) * 3 / count);
      }
    });
    CHECK(counted[counter::partition_moves] == 0);
  }
}

TEST_CASE("chaos moves partitions and overlaps their reads, in every mode", "[reactor]") {
  for (const steal_mode mode : steal_modes()) {
    simulation cores({.cores = 2, .steal = mode, .chaos = true});
    int inside = 0;
    int most_inside = 0;
    cores.run([&] {
      const partitioned<int> parts({.count = 1});
      in_parallel(2, [&](unsigned /*index*/) {
        for (int round = 0; round < 20; ++round) {
          parts.read(0, [&](int /*part*/) {
            most_inside = std::max(most_inside, ++inside);
            burn(100us);
            --inside;
          });
        }
      });
    });
    CHECK(most_inside == 2);
    CHECK(cores.last_run().counters[1][counter::partition_moves] > 0);
  }
}

TEST_CASE("a stream of overlapping reads starves no call, nor calls a read", "[reactor]") {
  for (const steal_mode mode : steal_modes()) {
    for (const bool stream_reads : {true, false}) {
      simulation({.cores = 4, .steal = mode}, {.time_limit = 1s}).run([&] {
        partitioned<int> parts({.count = 1});
        const auto use = [&](bool reads, const auto& work) {
          reads ? parts.read(0, work) : parts.call(0, work);
        };
        bool done = false;
        in_parallel(4, [&](unsigned index) {
          while (index != 0 && !done) use(stream_reads, [](int /*part*/) { burn(100us); });
          if (index == 0 && sleep_for(1ms)) use(!stream_reads, [&](int /*part*/) { done = true; });
        });
        EXPECT(done);
      });
    }
  }
  check_findings();
}

TEST_CASE("a partition passes on values, exceptions and the rounding mode", "[reactor]") {
  on_main_variants([] {
    partitioned<std::string> parts({.count = 8}, "text");
    for (int key = 0; key < 16; ++key) {
      auto&& copy = parts.call(key, [](std::string& part) -> std::string& { return part; });
      copy = "changed";
      EXPECT_EQ(parts.read(key, [](const std::string& part) { return part; }), "text");
      EXPECT_THROWS(std::out_of_range,
                    parts.read(key, [](const std::string& part) { return part.at(9); }));

      std::fesetround(FE_UPWARD);
      parts.call_all([](std::string& /*part*/) {
        EXPECT_EQ(std::fegetround(), FE_UPWARD);
        std::fesetround(FE_TOWARDZERO);
      });
      errno = EDOM;
      parts.call(key, [](std::string& /*part*/) {
        EXPECT_EQ(std::fegetround(), FE_UPWARD);
        std::fesetround(FE_DOWNWARD);
        errno = ERANGE;
      });
      EXPECT_EQ(errno, EDOM);
      EXPECT_EQ(std::fegetround(), FE_DOWNWARD);
      std::fesetround(FE_TONEAREST);
    }
  });
}

TEST_CASE("if one partition of a batch throws, it stops there and the others go on", "[reactor]") {
  on_main_variants([] {
    partitioned<std::string> parts;
    const std::array<std::string, 5> items{"a1", "b1", "a!", "a2", "b2"};
    const auto first_letter = [](const std::string& item) { return item.substr(0, 1); };
    EXPECT_THROWS(std::system_error,
                  parts.call_batch(items, first_letter, [](std::string& part, const auto& item) {
                    part += item;
                    return item[1] == '!' ? errc::too_long : result<void>();
                  }));
    EXPECT_EQ(parts.read("a", std::identity()), "a1a!");
    EXPECT_EQ(parts.read("b", std::identity()), "b1b2");
    parts.call_batch(std::span(items).first(0), first_letter, [](auto&... /*unused*/) {});
  });
}

TEST_CASE("when all partitions throw, the caller gets one, and a few are reported", "[reactor]") {
  const ending end =
      process([] {
        runtime({.cores = 2}).run([] {
          partitioned<int> parts;
          parts.call(0, [](int& part) { part = 1; });
          try {
            parts.call_all([](int part) { throw std::domain_error(part != 0 ? "rare" : "usual"); });
          } catch (const std::domain_error& error) {
            log::info("caught {}", error.what());
          }
        });
      }).wait();
  CHECK(end.says("caught usual"));
  CHECK(end.says("had 1015 more exception(s)"));
  CHECK(std::ranges::count(end.err, '\n') == 10);
}

TEST_CASE("a cancelled fiber still builds, calls and destroys partitions", "[reactor]") {
  on_main_variants([] {
    const auto shared = std::make_shared<int>();
    auto fiber = spawn([&] {
      EXPECT(!sleep_until(never));
      partitioned<std::shared_ptr<int>> parts(shared);
      return parts.call(1, [](auto& part) { return part.use_count(); });
    });
    fiber.cancel();
    EXPECT_EQ(fiber.join(), 1025);
    EXPECT_EQ(shared.use_count(), 1);
  });
}

TEST_CASE("life cycle: a bad count or a constructor that throws leaves no partition", "[reactor]") {
  struct fragile {
    explicit fragile(const std::shared_ptr<int>& counted) : held(counted) {
      if (held.use_count() > 100) throw std::domain_error("no");
    }
    std::shared_ptr<int> held;
  };
  on_plain_runtime([] {
    const auto shared = std::make_shared<int>();
    EXPECT_THROWS(std::domain_error, partitioned<fragile>(shared));
    EXPECT_EQ(shared.use_count(), 1);
    for (const unsigned count : {0U, most_partitions + 1}) {
      EXPECT_THROWS(std::invalid_argument, partitioned<int>({.count = count}));
    }
  });
}

TEST_CASE("a fiber that a partition spawns is mobile, unless it is given a core", "[reactor]") {
  on_main_variants([] {
    partitioned<int> parts;
    EXPECT(parts.call(1, [](int& /*part*/) { return spawn(is_mobile); }).join());
    EXPECT(!parts.call(1, [](int& /*part*/) { return spawn(on_core(0), is_mobile); }).join());
  });
}

TEST_CASE("a partition may not use what belongs to a core, with stealing off too", "[reactor]") {
  const auto check_inside = [](std::string_view message, const auto& mistake) {
    for (const int key : {0, 3}) {            // One has each core as its home.
      if (sanitized() && key != 0) continue;  // There each backtrace takes seconds.
      check_panics(message, [&] {
        sharded<int> shards;
        partitioned<int>().call(key, [&](int& /*part*/) { mistake(shards); });
      });
    }
  };
  REQUIRE(shard_of(0, 2) != shard_of(3, 2));
  check_inside("sharded::local() is for code that belongs to one core",
               [](auto& shards) { shards.local(); });
  check_inside("local_timer is for code", [](auto& /*shards*/) { local_timer timer([] {}); });
  check_inside("make_foreign() is for code", [](auto& /*shards*/) { make_foreign<int>(); });
  check_inside("shard context, which cannot suspend", [](auto& /*shards*/) { yield(); });
  check_inside("a partition is mobile, so it has no core",
               [](auto& /*shards*/) { spawn(pinned, [] {}).join(); });
  check_panics("or from another runtime", [] {
    partitioned<int> parts;
    blocking([&] {
      runtime({.cores = 1}).run([&] { parts.call(0, [](int& /*part*/) {}); });
    }).value();
  });
}

TEST_CASE("with stealing, destroying partitions during a call stops the program", "[reactor]") {
  NEEDS(stealing_available(), "a build with stealing");
  const auto mistake = [] {
    auto parts = std::make_unique<partitioned<int>>();
    const task<> caller =
        spawn(on_core(1), [&] { parts->call(0, [](int& /*part*/) { burn(10ms); }); });
    sleep_for(3ms).value();
    parts.reset();
  };
  CHECK(process([&] { simulation({.cores = 2, .steal = steal_mode::on}).run(mistake); })
            .wait()
            .says("destroyed during a call"));
}

}  // namespace
}  // namespace weft::test
