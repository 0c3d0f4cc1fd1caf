// What the runtime does on the side must not harm the fibers, nor they it.
#include <weft/core/channel.hpp>
#include <weft/reactor/runtime.hpp>
#include "support/modes.hpp"
#include "support/sockets.hpp"

#include <fmt/format.h>

#include <unistd.h>
#include <csignal>
#include <stdexcept>
#include <thread>

namespace weft::test {
namespace {

void throw_through_io(socket_pair& pair, const std::string& message) {
  try {
    pair.near.write_all(message).value();
    throw std::runtime_error(message);
  } catch (...) {
    std::array<char, 32> bytes{};
    EXPECT_EQ(std::string_view(bytes.data(), pair.far.read_some(bytes).value()), message);
    yield();
    throw;
  }
}

TEST_CASE("signals at a bad moment: a storm of pokes during throws, switches and I/O",
          "[reactor]") {
  on_main_variants([] {
    std::vector<pid_t> cores(core_count());
    for (unsigned core = 0; core < cores.size(); ++core) {
      cores[core] = spawn(on_core(core), ::gettid).join();
    }
    std::atomic<int> sent{0};
    const std::jthread storm([&, poke = current_config().poke_signal](const std::stop_token& stop) {
      for (; !stop.stop_requested(); ++sent) {
        for (const pid_t core : cores) ::tgkill(::getpid(), core, poke);
        std::this_thread::sleep_for(10us);
      }
    });
    in_parallel(8, [&](unsigned index) {
      socket_pair pair = connected_pair();
      for (int round = 0; round < 10 || sent < scaled(400); ++round) {
        const std::string message = fmt::format("{} {}", index, round);
        std::string caught;
        try {
          throw_through_io(pair, message);
        } catch (const std::runtime_error& error) {
          caught = error.what();
        }
        EXPECT_EQ(caught, message);
      }
    });
  });
}

TEST_CASE("starvation: a socket and a timer are served beside busy channels", "[reactor]") {
  on_main_variants([] {
    for (const bool alone : {true, false}) {
      std::atomic<bool> served{false};
      auto hogs = spawn([&] {
        in_parallel(core_count(), [&](unsigned /*index*/) {
          const auto there = make_channel<int>(1);
          const auto back = make_channel<int>(1);
          const auto partner = spawn([&] {
            while (!alone && there.rx.receive() && back.tx.send(1)) {
            }
          });
          while (!served) EXPECT(there.tx.send(1) && (alone ? there : back).rx.receive());
        });
      });
      socket_pair pair = connected_pair();
      auto reader = spawn([&] { return read_to_end(pair.far); });
      sleep_for(200us).value();
      pair.near.write_all("served").value();
      pair.near.close();
      EXPECT_EQ(reader.join(), "served");
      served = true;
      hogs.join();
    }
  });
}

TEST_CASE("eager thieves: bursts of hand-overs at part load do not wake the other core each time",
          "[reactor]") {
  for (variant each : each_mode(2, pinned)) {
    // The watcher's own timer, which is a matter of time and not of load, is kept out of the count.
    each.settings.rescue_after = 10s;
    run(each, [] {
      const auto wakes_of_core_1 = [] { return read_counters()[1][counter::sleeps]; };
      poll_until([&] { return wakes_of_core_1() > 0; });
      const auto before = wakes_of_core_1();
      const time_point start = now();
      for (int burst = 0; burst < 500; ++burst) {
        for (int round = 0; round < 4; ++round) spawn(mobile, [] {}).join();
        sleep_for(50us).value();
      }
      // After each pause of 2 ms, a watcher may have to be found again.
      const auto wakes = wakes_of_core_1() - before;
      const auto allowed = 50 + (now() - start) / 2ms;
      expect(std::cmp_less(wakes, allowed), fmt::format("under {} wakes, not {}", allowed, wakes),
             __FILE__, __LINE__);
    });
  }
}

}  // namespace
}  // namespace weft::test
