#include <weft/reactor/metrics.hpp>

#include <weft/core/event.hpp>
#include <weft/core/local_timer.hpp>
#include <weft/core/scope.hpp>
#include <weft/reactor/blocking.hpp>
#include <weft/reactor/partitioned.hpp>
#include <weft/reactor/run.hpp>
#include <weft/reactor/runtime.hpp>
#include <weft/reactor/sharded.hpp>
#include <weft/reactor/simulation.hpp>
#include "support/metrics_text.hpp"
#include "support/process.hpp"
#include "support/variants.hpp"

#include <cmath>
#include <thread>

namespace weft::test {
namespace {

TEST_CASE("a program's metrics sum over cores and threads, and go when they do", "[reactor]") {
  on_main_variants([] {
    {
      metrics::counter hits("hits_total", "Hits", {{"path", "/a"}});
      metrics::counter misses("hits_total", "Hits", {{"path", "/b"}});
      metrics::gauge open("open_files", "Open files");
      metrics::histogram sizes("size_bytes", "Sizes", {1, 2, 3, 4, 5, 6, 7, 8, 100});
      open.add(50);
      open.set(0.25);
      in_parallel(8, [&](unsigned index) {
        for (int round = 0; round < 100; ++round, yield()) hits.add();
        open.add(2);
        open.subtract();
        sizes.observe(index * 20);
      });
      std::thread([&] { hits.add(0.5); }).join();
      hits.add(-1);
      sizes.observe(std::nan(""));

      const std::string text = metrics::text();
      EXPECT_EQ(sample_in(text, R"(hits_total{path="/a"})"), 800.5);
      EXPECT_EQ(sample_in(text, R"(hits_total{path="/b"})"), 0.0);
      EXPECT_EQ(sample_in(text, "open_files"), 8.25);
      EXPECT_EQ(sample_in(text, R"(size_bytes_bucket{le="8"})"), 1.0);
      EXPECT_EQ(sample_in(text, R"(size_bytes_bucket{le="100"})"), 6.0);
      EXPECT_EQ(sample_in(text, R"(size_bytes_bucket{le="+Inf"})"), 8.0);
      EXPECT_EQ(sample_in(text, "size_bytes_sum"), 560.0);
      EXPECT_EQ(text.find("# TYPE hits_total"), text.rfind("# TYPE hits_total"));
    }
    EXPECT(metrics::text().find("hits_total") == std::string::npos);
  });
}

TEST_CASE("a metric that would spoil the text is refused", "[reactor]") {
  const metrics::gauge taken("taken", "Taken");
  const metrics::histogram spans("span", "Spans", {1});
  CHECK_THROWS_AS(metrics::gauge("taken", "Again"), std::invalid_argument);
  CHECK_THROWS_AS(metrics::histogram("taken", "Other kind", {1}, {{"a", "b"}}),
                  std::invalid_argument);
  CHECK_THROWS_AS(metrics::gauge("span_sum", "A histogram's"), std::invalid_argument);
  for (const char* name : {"", "9lives", "two words", "weft_mine", "gauge_total"}) {
    CHECK_THROWS_AS(metrics::gauge(name, "Help"), std::invalid_argument);
  }
  CHECK_THROWS_AS(metrics::counter("count", "Help"), std::invalid_argument);
  CHECK_THROWS_AS(metrics::gauge("fine", "Help", {{"a\"b", "c"}}), std::invalid_argument);
  CHECK_THROWS_AS(metrics::gauge("fine", "Help", {{"a", "1"}, {"a", "2"}}), std::invalid_argument);
  CHECK_THROWS_AS(metrics::histogram("fine", "Help", {2, 1}), std::invalid_argument);
}

/// Has the runtime write its metrics to `folder`, with a program's own that have odd text in them.
void save_odd_metrics(const scratch_folder& folder) {
  const metrics::counter odd("odd_total", "Line\none \\ \"two\"",
                             {{"user", "a\"}\nfake 1\\\xff é"}});
  metrics::histogram spans("span_seconds", "Spans", {0.001, 1}, {{"kind", "x"}});
  spans.observe(0.5);
  const std::string path = folder.path() / "metrics";
  const std::array arguments{"program", "--cores=2", "--weft-metrics-file", path.c_str()};
  REQUIRE(weft::run(4, arguments.data(), [] { sleep_for(1ms).value(); }) == 0);
}

TEST_CASE("a label's text stays text", "[reactor]") {
  const scratch_folder folder;
  save_odd_metrics(folder);
  const std::string text = folder.read("metrics");
  CHECK(sample_in(text, R"(odd_total{user="a\"}\nfake 1\\ é"})") == 0);
  CHECK(sample_in(text, "span_seconds_count{kind=\"x\"}") == 1);
}

// Only CI asks for this one, since promtool's package also starts a server.
TEST_CASE("a family makes each member once, and puts what it has no room for together",
          "[reactor]") {
  on_main_variants([] {
    {
      metrics::family<metrics::counter> orders("orders_total", "Orders",
                                               {.labels = {"tenant", "kind"}, .most = 10});
      in_parallel(8, [&](unsigned /*index*/) {
        for (int tenant = 0; tenant < 25; ++tenant, yield())
          orders.with(std::to_string(tenant), "web").add();
      });
      const std::string text = metrics::text();
      EXPECT_EQ(sample_in(text, R"(orders_total{kind="web",tenant="0"})"), 8.0);
      EXPECT_EQ(sample_in(text, R"(orders_total{kind="web",tenant="9"})"), 8.0);
      EXPECT(std::isnan(sample_in(text, R"(orders_total{kind="web",tenant="10"})")));
      EXPECT_EQ(sample_in(text, R"~(orders_total{kind="(overflow)",tenant="(overflow)"})~"),
                8.0 * 15);
    }
    EXPECT(metrics::text().find("orders_total") == std::string::npos);
  });
}

TEST_CASE("a large family is written whole, under one heading", "[reactor]") {
  on_plain_runtime([] {
    metrics::family<metrics::gauge> levels("level", "Levels", {.labels = {"n"}});
    for (int each = 0; each < 100; ++each) levels.with(std::to_string(each)).set(each);
    const std::string text = metrics::text();
    for (int each = 0; each < 100; ++each)
      EXPECT_EQ(sample_in(text, fmt::format(R"(level{{n="{}"}})", each)), each * 1.0);
    EXPECT_EQ(text.find("# TYPE level"), text.rfind("# TYPE level"));
  });
}

TEST_CASE("a family takes any text as a value, and refuses what would spoil the metrics",
          "[reactor]") {
  on_plain_runtime([] {
    using counters = metrics::family<metrics::counter>;
    metrics::family<metrics::histogram> sizes("size_bytes", "Sizes",
                                              {.labels = {"who"}, .bounds = {1, 10}});
    // The first two are spelled alike, and the last two both belong to the overflow.
    for (const std::string& who : std::initializer_list<std::string>{
             "a\"\n", "a\"\n\xff", std::string(257, 'x'), "(overflow)"}) {
      sizes.with(who).observe(5);
    }
    metrics::family<metrics::gauge> levels("level", "Levels", {.labels = {"a", "b"}});
    levels.with("x", "yz").set(1);
    levels.with("xy", "z").set(2);
    const std::string text = metrics::text();
    EXPECT_EQ(sample_in(text, R"(size_bytes_bucket{who="a\"\n",le="10"})"), 2.0);
    EXPECT_EQ(sample_in(text, R"~(size_bytes_count{who="(overflow)"})~"), 2.0);
    EXPECT_EQ(sample_in(text, R"(level{a="x",b="yz"})"), 1.0);

    const metrics::counter single("taken_total", "Taken");
    EXPECT_THROWS(std::invalid_argument, levels.with("x"));
    EXPECT_THROWS(std::invalid_argument, metrics::gauge("level", "Levels", {{"a", "1"}}));
    EXPECT_THROWS(std::invalid_argument, counters("taken_total", "Taken", {.labels = {"a"}}));
    EXPECT_THROWS(std::invalid_argument, counters("weft_x_total", "X", {.labels = {"a"}}));
    for (const metrics::family_options& bad : std::initializer_list<metrics::family_options>{
             {}, {{"a", "a"}}, {{"le"}}, {{"a"}, 0}, {{"a"}, 10, {1.0}}}) {
      EXPECT_THROWS(std::invalid_argument, counters("x_total", "X", bad));
    }
  });
}

TEST_CASE("the metrics pass promtool", "[.promtool]") {
  const scratch_folder folder;
  save_odd_metrics(folder);
  const ending end =
      process({"sh", "-c", "promtool check metrics < \"$0\"", folder.path() / "metrics"}).wait();
  INFO(end.out + end.err);
  CHECK(end.status == 0);
}

TEST_CASE("time outside the runtime is no scheduling delay, in any mode", "[reactor]") {
  for (const steal_mode mode : steal_modes()) {
    simulation cores({.cores = 2, .steal = mode});
    cores.run([] {
      event flag;
      auto waiter = spawn(mobile, [&] { flag.wait().value(); });
      sleep_for(1s).value();
      blocking([&] { flag.set(); }).value();
      waiter.join();
    });
    for (const char* core : {"0", "1"}) {
      CHECK(sample_in(cores.last_run().metrics,
                      fmt::format("weft_scheduling_delay_seconds_sum{{core=\"{}\"}}", core)) <
            0.001);
    }
  }
}

TEST_CASE("busy time is split by kind of work, and waits, queues and timers are counted",
          "[reactor]") {
  simulation cores({.cores = 2}, {.costs = simulated_costs::none(), .jitter = {}});
  std::string queued;
  cores.run([&] {
    sharded<int> shards;
    local_timer far([] {});
    far.arm_after(1h);
    burn(1ms);
    spawn(mobile, [&] {
      burn(20ms);
      shards.call(0, [](int& /*own*/) { burn(4ms); });
      shards.call(1, [](int& /*own*/) { burn(8ms); });
    }).join();
    sleep_for(1s).value();
    with_scope([&](scope& fibers) {
      for (int count = 0; count < 5; ++count) {
        fibers.spawn([&] {
          burn(2ms);
          if (!queued.ends_with('!')) queued = metrics::text() + (queued.empty() ? "" : "!");
        });
      }
    });
  });
  const auto busy_ms = [&](const char* labels) {
    return std::lround(1000 * sample_in(cores.last_run().metrics,
                                        fmt::format("weft_busy_seconds_total{{{}}}", labels)));
  };
  CHECK(busy_ms(R"(core="0",work="pinned")") == 1 + 4 + 10);
  CHECK(busy_ms(R"(core="0",work="mobile")") == 20);
  CHECK(busy_ms(R"(core="1",work="pinned")") == 8);
  CHECK(busy_ms(R"(core="1",work="mobile")") == 0);
  CHECK(sample_in(queued, R"(weft_queue_depth{core="0"})") == 4);
  CHECK(sample_in(queued, R"(weft_timers{core="0"})") == 1);
  CHECK(sample_in(queued, "weft_fibers") == 5);
  const double delays =
      sample_in(cores.last_run().metrics, R"(weft_scheduling_delay_seconds_sum{core="0"})");
  CHECK(std::lround(1000 * delays) == 2 + 4 + 6 + 8);
}

TEST_CASE("the metrics name the partitions that have been busiest lately", "[reactor]") {
  NEEDS_NO_SANITIZER();  // under which enough calls for a good sample take too long
  for (const steal_mode mode : steal_modes()) {
    simulation({.cores = 2, .steal = mode}, {.costs = simulated_costs::none(), .jitter = {}})
        .run([] {
          const partitioned<int> namesake({.name = "a \"b\""});
          partitioned<int> parts({.name = "a \"b\""});
          const auto use = [&](int key, int times, duration length) {
            while (times-- > 0) parts.call(key, [length](int& /*part*/) { burn(length); });
          };
          const auto percent = [&](int key) {
            return std::round(
                100 * sample_in(metrics::text(),
                                fmt::format(
                                    R"(weft_hot_partition_share{{set="a \"b\"-2",partition="{}"}})",
                                    parts.partition_of(key))));
          };
          use(0, 600, 1ms);
          // Only a sample of these is timed, and nearly all of their time is in the slow ones.
          for (int period = 0; period < 4000; ++period) {
            use(1, 31, 10ns);
            use(1, 1, 75us);
          }
          for (int key = 2; key < 12; ++key) use(key, 1, key == 11 ? 1ms : 11ms);
          EXPECT(std::abs(percent(0) - 60) <= 5);
          EXPECT(std::abs(percent(1) - 30) <= 5);
          EXPECT(std::isnan(percent(11)));
          sleep_for(3min).value();
          use(11, 10, 1ms);
          EXPECT_EQ(percent(11), 100.0);
        });
  }
  CHECK(check_findings() > 0);
}

}  // namespace
}  // namespace weft::test
