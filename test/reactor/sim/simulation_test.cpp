#include <weft/reactor/readiness.hpp>
#include <weft/reactor/simulation.hpp>

#include <weft/core/channel.hpp>
#include <weft/core/event.hpp>
#include <weft/core/mutex.hpp>
#include <weft/core/scope.hpp>
#include <weft/fs/operations.hpp>
#include <weft/net/listener.hpp>
#include <weft/reactor/blocking.hpp>
#include <weft/reactor/runtime.hpp>
#include <weft/reactor/sharded.hpp>
#include "support/process.hpp"
#include "support/variants.hpp"

#include <mutex>
#include <set>

namespace weft::test {
namespace {

constexpr simulation_options costless{.costs = simulated_costs::none(), .jitter = {}};

duration time_of(body_ref body) {
  const time_point start = now();
  body();
  return now() - start;
}

std::string deadlock_in(simulation cores, body_ref body) {
  try {
    cores.run(body);
  } catch (const deadlock& report) {
    return report.what();
  }
  return "no deadlock";
}

TEST_CASE("a simulated year's sleep returns at once, and on time", "[reactor]") {
  for (const steal_mode mode : steal_modes()) {
    simulation cores({.cores = 3, .steal = mode}, costless);
    const duration slept =
        cores.run([] { return time_of([] { sleep_for(std::chrono::years(1)).value(); }); });
    CHECK(slept >= std::chrono::years(1));
    CHECK(slept <= std::chrono::years(1) + 10us);
  }
}

TEST_CASE("burning occupies one virtual core, and 256 do so at once", "[reactor]") {
  simulation cores({.cores = most_simulated_cores}, costless);
  const auto burn_on = [](unsigned stride) {
    return time_of([stride] {
      with_scope([&](scope& fibers) {
        for (unsigned index = 0; index < core_count(); ++index) {
          fibers.spawn(on_core(index * stride), [] { burn(1s); });
        }
      });
    });
  };
  CHECK(cores.run([&] { return burn_on(1); }) / 1ms == 1000);
  CHECK(cores.last_run().cpu_time.back() / 1ms == 1000);
  CHECK(cores.run([&] { return burn_on(0); }) / 1ms == 256'000);
  CHECK(cores.last_run().cpu_time.back() < 1ms);
}

TEST_CASE("virtual time passes for fibers that only yield or read the clock", "[reactor]") {
  const bool ended = simulation({}, costless).run([] {
    spin_for(1ms);
    bool slept = false;
    auto sleeper = spawn([&] { slept = sleep_for(100us).has_value(); });
    while (!slept) maybe_yield();
    return slept;
  });
  CHECK(ended);
}

TEST_CASE("a seed replays its schedule exactly, and other seeds give others", "[reactor]") {
  const auto order_with = [](std::uint64_t seed) {
    simulation cores({.cores = 4, .steal = steal_modes().back()}, {.seed = seed});
    std::string order;
    cores.run([&] {
      sharded<int> shards;
      in_parallel(12, [&](unsigned index) {
        spawn(mobile, [&] {
          for (unsigned step = 0; step < 20; ++step) {
            burn(1us * (index % 5) * 30);
            shards.call(step % 4, [&](int& /*own*/) { order += static_cast<char>('a' + index); });
            order += fmt::format("{}@{} ", this_core(), now().time_since_epoch().count());
          }
        }).join();
      });
    });
    return std::pair(order, cores.last_run().trace);
  };
  std::set<std::string> orders;
  std::set<std::uint64_t> traces;
  for (std::uint64_t seed = 1; seed <= 8; ++seed) {
    const auto first = order_with(seed);
    CHECK(order_with(seed) == first);
    orders.insert(first.first);
    traces.insert(first.second);
  }
  CHECK(orders.size() == 8);
  CHECK(traces.size() == 8);
}

TEST_CASE("a simulated deadlock names the waiting fibers, and they are ended", "[reactor]") {
  bool cleaned_up = false;
  const std::string report = deadlock_in(simulation({.cores = 2}, {.seed = 77}), [&] {
    mutex first;
    mutex second;
    const auto lock_both = [](mutex& one, mutex& other) {
      const std::lock_guard held(one);
      sleep_for(1ms).value();
      if (other.acquire()) other.unlock();
    };
    auto left = spawn({.core = 0, .name = "left"}, [&] { lock_both(first, second); });
    auto right = spawn({.core = 1, .name = "right"}, [&] { lock_both(second, first); });
    left.join();
    right.join();
    cleaned_up = true;
  });
  INFO(report);
  for (const char* part :
       {"every fiber waits", "seed 77", "core 0: fiber \"left\", pinned, has waited",
        "core 1: fiber \"right\"", "mutex::acquire()", "fiber \"main\"", "task::join()"}) {
    CHECK(report.find(part) != std::string::npos);
  }
  CHECK(cleaned_up);
}

TEST_CASE("a time limit shows a deadlock behind a periodic timer", "[reactor]") {
  const std::string report = deadlock_in(simulation({}, {.time_limit = 1h}), [] {
    auto heartbeat = spawn([] {
      while (sleep_for(1s)) {
      }
    });
    event never_set;
    static_cast<void>(never_set.wait());
  });
  CHECK(report.find("the time limit is reached") != std::string::npos);
  CHECK(report.find("event::wait()") != std::string::npos);
}

TEST_CASE("a deadlock that cancelling cannot end stops the program with the report", "[reactor]") {
  const ending end = process([] {
                       simulation().run([] {
                         const shield stubborn;
                         sleep_until(never).value();
                       });
                     }).wait();
  CHECK(end.status == 128 + SIGABRT);
  CHECK(end.says("fiber \"main\", pinned, has waited"));
}

TEST_CASE("simulated I/O stays behind a stuck core unless that is rescued", "[reactor]") {
  for (const steal_mode mode : steal_modes()) {
    simulation cores({.cores = 2, .steal = mode});
    const duration taken = cores.run([] {
      return spawn(mobile,
                   [] {
                     auto staller = spawn(on_core(this_core()), [] { burn(300ms); });
                     return time_of([] { simulated_io(now() + 20ms).value(); });
                   })
          .join();
    });
    CHECK(taken / 1ms == (mode == steal_mode::on ? 20 : 300));
    CHECK((cores.last_run().counters[1][counter::pokes] > 0) == (mode == steal_mode::on));
  }
  CHECK(simulation().run([] {
    return with_timeout(1s, [] { return simulated_io(never).error(); });
  }) == std::errc::timed_out);
}

TEST_CASE("in a simulation, blocking work and files work, and real descriptors are refused",
          "[reactor]") {
  const scratch_folder folder;
  simulation cores;
  CHECK(cores.run([] { return blocking([] { return 7; }).value(); }) == 7);
  cores.run([&] { fs::replace_file(folder.path() / "note", "kept").value(); });
  CHECK(folder.read("note") == "kept");
  CHECK(cores.run([] { return wait_readable(0).error(); }) == std::errc::operation_not_supported);
  CHECK_THROWS_AS(cores.run([] { throw std::range_error("mine"); }), std::range_error);
  CHECK_THROWS_AS(cores.run([] { simulation().run([] {}); }), std::logic_error);
  CHECK_THROWS_AS(simulation({.cores = most_simulated_cores + 1}), std::invalid_argument);
  check_panics("simulated_io() is for", [] { static_cast<void>(simulated_io(now())); });
}

}  // namespace
}  // namespace weft::test
