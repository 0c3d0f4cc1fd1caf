#include <weft/reactor/runtime.hpp>

#include <weft/reactor/blocking.hpp>
#include <weft/reactor/command_line.hpp>
#include "reactor/src/runtime/cpus.hpp"
#include "support/process.hpp"
#include "support/sockets.hpp"
#include "support/variants.hpp"

#include <cstdio>
#include <future>
#include <stdexcept>
#include <thread>

namespace weft::test {
namespace {

bool cancelled_in_the_end() {
  return sleep_until(never).error() == std::errc::operation_canceled;
}

TEST_CASE("life cycle: stop before start, twice, and after a failure", "[reactor]") {
  for (const variant& each : main_variants()) {
    runtime cores(each.settings);
    cores.stop();
    CHECK_THROWS_AS(cores.submit([] {}), std::logic_error);
    CHECK(cores.run([] { return core_count(); }) == each.settings.cores);
    CHECK_THROWS_AS(cores.run([] { net::listen("1.2.3"); }), std::system_error);

    CHECK(cores.start());
    CHECK_FALSE(cores.start());
    CHECK(cores.submit(on_core(1), this_core).get() == 1);
    auto waiting = cores.submit({.mobility = each.mobility}, cancelled_in_the_end);
    cores.stop();
    cores.stop();
    CHECK(waiting.get());
  }
}

TEST_CASE("life cycle: a stop request is never lost, before or during the start", "[reactor]") {
  for (const variant& each : main_variants()) {
    runtime cores(each.settings);
    for (int round = 0; round < scaled(20); ++round) {
      const std::jthread stopper([&] {
        spin_for(round * 30us);
        cores.request_stop();
      });
      CHECK(cores.run(cancelled_in_the_end));
    }
    CHECK(cores.run([] { return check_cancelled().has_value(); }));
    CHECK(cores.run([] {
      spawn(on_core(1), request_stop).join();
      return cancelled_in_the_end();
    }));
  }
}

TEST_CASE("life cycle: threads start, submit and stop at once", "[reactor]") {
  runtime cores({.cores = 2, .steal = steal_modes().back()});
  std::atomic<int> answered{0};
  std::atomic<int> refused{0};
  const auto churn = [&] {
    for (int round = 0; round < 30; ++round) {
      cores.start();
      try {
        answered += cores.submit({.mobility = mobile}, [] { return 1; }).get();
      } catch (const std::logic_error&) {
        ++refused;
      }
      cores.stop();
    }
  };
  {
    const std::jthread first(churn);
    const std::jthread second(churn);
  }
  CHECK(answered > 0);
  CHECK(answered + refused == 60);
}

TEST_CASE("detached fibers live until the submitted ones have cleaned up", "[reactor]") {
  runtime cores({.cores = 2});
  cores.start();
  std::atomic<bool> helper_ended{false};
  auto helped = cores.submit([&] {
    spawn_detached(on_core(1), [&] { helper_ended = cancelled_in_the_end(); });
    cancelled_in_the_end();
    const shield clean_up;
    sleep_for(5ms).value();
    return !helper_ended;
  });
  cores.stop();
  CHECK(helped.get());
  CHECK(helper_ended);
}

TEST_CASE("an idle runtime with waiting fibers makes no wake-ups", "[reactor]") {
  for (const variant& each : main_variants()) {
    runtime cores(each.settings);
    cores.start();
    auto reader = cores.submit({.mobility = each.mobility}, [] {
      auto [near, far] = connected_pair();
      std::array<char, 1> byte{};
      return with_timeout(1h, [&] { return far.read_some(byte).error(); });
    });
    const auto sleeps = [&] {
      std::uint64_t total = 0;
      for (const counter_values& core : cores.counters()) total += core[counter::sleeps];
      return total;
    };
    bool quiet = false;
    for (int attempt = 0; attempt < 100 && !quiet; ++attempt) {
      const std::uint64_t before = sleeps();
      std::this_thread::sleep_for(30ms);
      quiet = sleeps() == before && before > 0;
    }
    CHECK(quiet);
    cores.stop();
    CHECK(reader.get() == std::errc::operation_canceled);
  }
}

TEST_CASE("a fiber, and the threads and programs that it starts, have the process's CPUs",
          "[reactor]") {
  const std::vector<unsigned> cpus = detail::allowed_cpus();
  const unsigned available = available_cores();
  for (const unsigned cores : {1U, 2U}) {
    run({{.cores = cores}}, [&] {
      EXPECT(detail::allowed_cpus() == cpus);
      EXPECT_EQ(available_cores(), available);
      EXPECT(std::async(std::launch::async, detail::allowed_cpus).get() == cpus);
      std::FILE* const child = ::popen("OMP_NUM_THREADS= nproc", "r");
      std::array<char, 16> count{};
      EXPECT(std::fgets(count.data(), count.size(), child) != nullptr);
      ::pclose(child);
      EXPECT(std::stoul(count.data()) >= available);
    });
  }
}

TEST_CASE("cores are bound on request, and the runtime's other threads are not", "[reactor]") {
  const std::vector<unsigned> cpus = detail::allowed_cpus();
  const unsigned available = available_cores();
  const auto cpus_of_core = [](unsigned core) {
    return spawn(on_core(core), detail::allowed_cpus).join();
  };
  run({{.cores = 2, .pin_threads = true}}, [&] {
    for (unsigned core = 0; core < core_count(); ++core) {
      EXPECT(cpus_of_core(core) ==
             (available < cpus.size() ? cpus : std::vector{cpus[core % cpus.size()]}));
    }
  });
  run({{.cpus = {cpus.back(), cpus.front(), cpus.back()}}}, [&] {
    EXPECT_EQ(core_count(), 3);
    EXPECT(cpus_of_core(0) == std::vector{cpus.back()});
    EXPECT(cpus_of_core(1) == std::vector{cpus.front()});
    EXPECT_EQ(available_cores(), available);
    EXPECT(*blocking(detail::allowed_cpus) == cpus);
  });
}

TEST_CASE("--weft-cpus takes a list as people write it, and names what is wrong", "[reactor]") {
  const auto parsed = [](const char* list) {
    command_line options;
    const std::array arguments{"program", "--weft-cpus", list};
    REQUIRE(!options.parse(3, arguments.data()));
    return options.settings;
  };
  CHECK(parsed(" 6, 0 - 2,4\r\n").cpus == std::vector{6U, 0U, 1U, 2U, 4U});
  CHECK(cpu_list_text(parsed("6,0,1,2,4,5").cpus) == "6,0-2,4-5");
  CHECK(parsed("All ").pin_threads);
  CHECK(parsed("NONE").cpus.empty());
  for (const char* list : {"1,", "3-1", "one", "-1", "0-99999"}) {
    const ending end = process({"weft-httpd", "--weft-cpus", list}).wait();
    CHECK(end.status == 2);
    CHECK(end.says("--weft-cpus must be all, none, or CPU numbers and ranges"));
  }
  const ending end = process({"weft-httpd"}, {"WEFT_CPUS=8191"}).wait();
  CHECK(end.status == 1);
  CHECK(end.says("cannot bind a core to CPU 8191: this process may use only"));
}

TEST_CASE("settings out of range are refused", "[reactor]") {
  CHECK_THROWS_AS(runtime({.cores = most_cores + 1}), std::invalid_argument);
  CHECK_THROWS_AS(runtime({.stack_size = largest_stack + 1}), std::invalid_argument);
  CHECK_THROWS_AS(runtime({.ring_entries = 0}), std::invalid_argument);
  if (!stealing_available()) {
    CHECK_THROWS_AS(runtime({.steal = steal_mode::on}), std::invalid_argument);
  }
}

TEST_CASE("a fiber that would block its own runtime stops with a message", "[reactor]") {
  const ending end = process([] {
                       runtime cores({.cores = 1});
                       cores.run([&] { cores.stop(); });
                     }).wait();
  CHECK(end.status == 128 + SIGABRT);
  CHECK(end.says("runtime::stop() would block one of the runtime's own cores"));
}

}  // namespace
}  // namespace weft::test
