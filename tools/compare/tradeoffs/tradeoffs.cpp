#include "compare/tradeoffs/trials.hpp"

#include <weft/core/cancellation.hpp>
#include <weft/core/channel.hpp>
#include <weft/core/scope.hpp>
#include <weft/core/spawn.hpp>
#include <weft/core/this_fiber.hpp>
#include <weft/reactor/blocking.hpp>
#include <weft/reactor/runtime.hpp>
#include "common/statistics.hpp"
#include "compare/report/spelling.hpp"
#include "compare/run/probes.hpp"

#include <fmt/format.h>

#include <optional>
#include <thread>

namespace weft::compare {
namespace {

using namespace std::chrono_literals;

auto on_one_core(const experiment& settings, bool lifo_slot, const auto& body) {
  return runtime({.cores = 1,
                  .backend = settings.server.backend,
                  .lifo_slot = lifo_slot,
                  .stall_after = {}})
      .run(body);
}

std::string run_order() {
  std::vector<std::string> order;
  with_scope([&](scope& fibers) {
    for (const char* name : {"A", "B", "C"})
      fibers.spawn([&order, name] { order.emplace_back(name); });
  });
  return joined(order, ", ");
}

void ping_pong(unsigned rounds, duration work) {
  const auto there = make_channel<int>(1);
  const auto back = make_channel<int>(1);
  const auto partner = spawn([&] {
    while (there.rx.receive() && back.tx.send(0)) {
      if (work > 0ns) burn(work);
    }
  });
  for (unsigned round = 0; round < rounds; ++round) {
    there.tx.send(0).value();
    back.rx.receive().value();
    if (work > 0ns) burn(work);
  }
}

/// Runs `body` beside fibers that only yield. Returns the mean time of their yields, in µs.
double beside_bystanders(unsigned count, const auto& body) {
  double yields = 0;
  const time_point start = now();
  with_scope([&](scope& fibers) {
    for (unsigned index = 0; index < count; ++index) {
      fibers.spawn([&] {
        for (; check_cancelled(); ++yields) yield();
      });
    }
    body();
    fibers.cancel();
  });
  return tools::in_microseconds(now() - start) * count / std::max(yields, 1.0);
}

double time_ping_pong(unsigned bystanders) {
  constexpr unsigned rounds = 50'000;
  return time_each(rounds, [&] { beside_bystanders(bystanders, [] { ping_pong(rounds, {}); }); });
}

/// Returns how many milliseconds a sleep of 1 ms really takes if `neighbour` starts running as the
/// sleep begins.
double sleep_beside(const auto& neighbour) {
  const auto running = spawn(neighbour);
  const time_point start = now();
  sleep_for(1ms).value();
  return tools::in_microseconds(now() - start) / 1000;
}

constexpr unsigned ready_rounds = 2'000'000;

void use_ready_channel(bool with_budget) {
  std::optional<unconstrained> exempt;
  if (!with_budget) exempt.emplace();
  const auto loop = make_channel<int>(1);
  for (unsigned round = 0; round < ready_rounds && loop.tx.send(0) && loop.rx.receive();) ++round;
}

void call_blocking_library(bool on_pool, duration length) {
  const auto call = [length] { std::this_thread::sleep_for(length); };
  if (on_pool) {
    static_cast<void>(blocking(call));
  } else {
    call();
  }
}

/// Returns two alternatives: `first` runs `measure(true)`, and `second` runs `measure(false)`.
std::vector<trial::alternative> either(std::string first, std::string second, const auto& measure) {
  return {{std::move(first), [measure] { return measure(true); }},
          {std::move(second), [measure] { return measure(false); }}};
}

std::vector<trial> lifo_trials(const experiment& settings) {
  const auto slot_or_not = [&settings](auto body) {
    return either("with the slot", "without",
                  [&settings, body](bool slot) { return on_one_core(settings, slot, body); });
  };
  return {
      {"LIFO slot", "ping-pong, alone", "ns", slot_or_not([] { return time_ping_pong(0); }),
       fmt::format("After spawning A, B and C, they run as {} with the slot, and as {} without.",
                   on_one_core(settings, true, run_order),
                   on_one_core(settings, false, run_order))},
      {"LIFO slot", "ping-pong, beside 20 ready fibers", "ns",
       slot_or_not([] { return time_ping_pong(20); })},
      {"LIFO slot", "a bystander's delay, beside a ping-pong with 10 µs of work a side", "µs",
       slot_or_not([] { return beside_bystanders(1, [] { ping_pong(2000, 10us); }); })},
  };
}

}  // namespace

std::vector<trial> tradeoff_trials(const experiment& settings) {
  std::vector<trial> trials = lifo_trials(settings);
  const auto both_ways = [&settings](const char* first, const char* second, auto body) {
    return either(first, second, [&settings, body](bool chosen) {
      return on_one_core(settings, true, [&] { return body(chosen); });
    });
  };
  trials.push_back({"budget", "a 1 ms sleep beside an always-ready channel", "ms",
                    both_ways("with the budget", "unconstrained", [](bool budget) {
                      return sleep_beside([budget] { use_ready_channel(budget); });
                    })});
  trials.push_back({"budget", "a send and a receive on that channel", "ns",
                    both_ways("with the budget", "unconstrained", [](bool budget) {
                      return time_each(ready_rounds, [budget] { use_ready_channel(budget); });
                    })});

  trial& stall =
      trials.emplace_back(trial{"stealing", "a 20 ms sleep behind a 300 ms stall", "ms", {}});
  for (const steal_mode mode : settings.modes) {
    stall.alternatives.push_back(
        {std::string(to_string(mode)), [&settings, mode] {
           return tools::in_microseconds(measure_stalled_sleep(settings.config_for(mode))) / 1000;
         }});
  }

  trials.push_back(
      {"timer wheels",
       fmt::format("arming and cancelling a timer, on {} core(s) at once", settings.server.cores),
       "ns", either("one for each core", "one under a lock", [&settings](bool own) {
         return time_timer_wheels(settings.server.cores, !own);
       })});

  trials.push_back({"blocking calls", "a 1 ms sleep beside a call that blocks for 20 ms", "ms",
                    both_ways("in blocking()", "on the core", [](bool on_pool) {
                      return sleep_beside([on_pool] { call_blocking_library(on_pool, 20ms); });
                    })});
  trials.push_back({"blocking calls", "a call that does not block after all", "ns",
                    both_ways("in blocking()", "on the core", [](bool on_pool) {
                      constexpr unsigned calls = 2000;
                      return time_each(calls, [on_pool] {
                        for (unsigned call = 0; call < calls; ++call)
                          call_blocking_library(on_pool, {});
                      });
                    })});

  runtime probe({.cores = 1});
  probe.start();
  const bool has_uring = probe.settings().backend == backend::uring;
  for (const double rate : {4'000, 40'000}) {
    trial& drivers = trials.emplace_back(
        trial{"driver", fmt::format("weft-httpd's CPU time per request, at {} requests/s", rate),
              "µs", either("io_uring", "epoll", [&settings, rate](bool uring) {
                experiment chosen = settings;
                chosen.server.backend = uring ? backend::uring : backend::epoll;
                return run_even_load(chosen, rate).cpu_us_per_request.value_or(0);
              })});
    if (!has_uring) {
      drivers.alternatives.erase(drivers.alternatives.begin());
      drivers.remark = "io_uring is not available here.";
    }
  }
  return trials;
}

}  // namespace weft::compare
