#include <weft/reactor/runtime.hpp>
#include "support/sockets.hpp"
#include "support/variants.hpp"

#include <algorithm>

namespace weft::test {
namespace {

/// Runs on a stack that a cancelled read has just left, and sees whether anything writes to it.
void watch_a_reused_stack() {
  std::array<char, 8192> canary{};
  asm volatile("" : : "r"(canary.data()) : "memory");
  sleep_for(20us).value();
  asm volatile("" : : "r"(canary.data()) : "memory");
  EXPECT(std::ranges::count(canary, 0) == std::ssize(canary));
}

TEST_CASE("completion into a dead frame: interrupted reads write nothing late and lose nothing",
          "[reactor]") {
  for (variant each : all_variants()) {
    each.settings.ring_entries = 2;
    run(each, [] {
      in_parallel(4, [](unsigned /*index*/) {
        socket_pair pair = connected_pair();
        const std::string sent = patterned(static_cast<std::size_t>(scaled(40)) + 5);
        std::string received;
        for (std::size_t round = 0; round < sent.size(); ++round) {
          auto reader = spawn([&] {
            std::array<char, 64> bytes{};
            const auto count =
                with_timeout(round % 5 * 10us, [&] { return pair.far.read_some(bytes); });
            if (count) received.append(bytes.data(), *count);
          });
          sleep_for(round % 7 * 5us).value();
          if (round % 2 == 0) reader.cancel();
          pair.near.write_all(sent.substr(round, 1)).value();
          reader.join();
          spawn(watch_a_reused_stack).join();
        }
        pair.near.close();
        EXPECT(received + read_to_end(pair.far) == sent);
      });
    });
  }
}

TEST_CASE("mass cancel: thousands of silent reads share one deadline on a small ring",
          "[reactor]") {
  for (variant each : main_variants()) {
    each.settings.ring_entries = 64;
    run(each, [] {
      net::listener door = net::listen("127.0.0.1:0");
      std::vector<socket_pair> pairs(100);
      for (socket_pair& pair : pairs) pair = connected_pair(door);
      with_timeout(60ms, [&] {
        in_parallel(static_cast<unsigned>(scaled(5000)), [&](unsigned index) {
          std::array<char, 1> byte{};
          EXPECT_EQ(pairs[index % pairs.size()].far.read_some(byte).error(), std::errc::timed_out);
        });
      });
    });
  }
}

TEST_CASE("a read that began on one core is cancelled from another", "[reactor]") {
  on_all_variants([] {
    socket_pair pair = connected_pair();
    auto reader = spawn(starting_on(1), [&] {
      std::array<char, 1> byte{};
      return pair.far.read_some(byte).error();
    });
    sleep_for(200us).value();
    reader.cancel();
    EXPECT_EQ(reader.join(), std::errc::operation_canceled);
  });
}

TEST_CASE("chaos pokes cores that have mobile waiters, and no others", "[reactor]") {
  NEEDS_IO_URING();
  for (const mobility kind : {pinned, mobile}) {
    const auto totals = run({{.cores = 2, .backend = backend::uring, .chaos = true}, kind}, [] {
      socket_pair pair = connected_pair();
      auto reader = spawn([&] { return read_to_end(pair.far).size(); });
      for (int round = 0; round < 500; ++round) sleep_for(1us).value();
      pair.near.close();
      EXPECT_EQ(reader.join(), 0);
    });
    CHECK((totals[counter::pokes] > 0) == (kind == mobile));
  }
}

}  // namespace
}  // namespace weft::test
