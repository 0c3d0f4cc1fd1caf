// The simulated network's sockets behave as the kernel's do.
#include <weft/weft.hpp>
#include "support/modes.hpp"
#include "support/process.hpp"
#include "support/sockets.hpp"
#include "support/variants.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <random>
#include <set>

namespace weft::test {
namespace {

using story = std::vector<std::string>;

/// One fiber's random steps on a listener, its connections and two datagram sockets. None of them
/// waits for a peer.
class random_socket_steps {
 public:
  random_socket_steps(std::uint64_t seed, const std::string& folder)
      : random_(seed),
        is_unix_(seed % 3 == 0),
        door_(net::listen(is_unix_ ? "unix:" + folder + "/door" : "127.0.0.1:0")),
        address_(door_->local_address()) {
    for (const char* name : {"/a", "/b"}) {
      const std::string local = is_unix_ ? "unix:" + folder + name : "127.0.0.1:0";
      boxes_.push_back(net::datagram_socket::bind(net::address::parse(local).value()).value());
    }
  }

  /// The kernel may need `pause` after a step, until its effects have arrived.
  story run(duration pause) {
    story told;
    for (int each = 0; each < 60; ++each) {
      told.push_back(step());
      if (pause > duration()) sleep_for(pause).value();
    }
    return told;
  }

 private:
  static std::string outcome_of(const char* step, const auto& outcome) {
    return fmt::format("{}: {}", step, outcome ? "done" : outcome.error().message());
  }

  std::string step() {
    const auto kind = random_() % 40;
    if (kind < 4 || ends_.empty()) return keep("connect", net::connect(address_));
    if (kind < 9) return door_ ? keep("accept", door_->try_accept()) : "no listener";
    if (kind == 9 && random_() % 3 == 0) return door_.reset(), "close the listener";
    if (kind < 13) return pass_datagram();

    const auto chosen = ends_.begin() + static_cast<long>(random_() % ends_.size());
    net::socket& end = *chosen;
    if (kind < 21) return outcome_of("write", end.write_all(patterned(1 + random_() % 300)));
    if (kind < 32) return read(end);
    if (kind < 35) return fmt::format("left {}, unread {}", end.peer_has_left(), end.has_unread());
    if (kind < 37) return outcome_of("shut down", end.shutdown_write());
    if (kind == 37) end.reset();
    ends_.erase(chosen);
    return kind == 37 ? "reset" : "close";
  }

  std::string keep(const char* step, result<net::socket> made) {
    if (made) ends_.push_back(std::move(*made));
    return outcome_of(step, made);
  }

  std::string read(net::socket& end) {
    std::string bytes(1 + random_() % 400, '\0');
    if (!end.has_input()) return "nothing to read";
    const result<std::size_t> count = end.read_some(bytes);
    return count ? "read " + bytes.substr(0, *count) : outcome_of("read", count);
  }

  std::string pass_datagram() {
    net::datagram_socket& from = boxes_[random_() % 2];
    net::datagram_socket& to = boxes_[random_() % 2];
    from.send_to(patterned(random_() % 20), to.local_address().value()).value();
    std::string bytes(10, '\0');
    const auto got = to.receive_from(bytes);
    if (!got) return outcome_of("receive", got);
    return fmt::format("received {} from its sender: {}", bytes.substr(0, got->size),
                       got->sender == from.local_address().value());
  }

  std::mt19937_64 random_;
  bool is_unix_;
  std::optional<net::listener> door_;
  net::address address_;
  std::vector<net::socket> ends_;
  std::vector<net::datagram_socket> boxes_;
};

TEST_CASE("seeded random socket programs give the same results simulated as on both drivers",
          "[net]") {
  std::set<std::string> seen;
  for (std::uint64_t seed = 1; std::cmp_less_equal(seed, scaled(600)); ++seed) {
    INFO(seed);
    const story simulated = simulation({}, {.seed = seed, .network = {.cut_chance = 0}}).run([&] {
      return random_socket_steps(seed, "/nowhere").run(1ms);
    });
    seen.insert(simulated.begin(), simulated.end());
    for (const backend driver : backends()) {
      story real;
      for (const duration pause : {0ms, 1ms, 20ms}) {
        if (real == simulated) break;
        const scratch_folder folder;
        real = runtime({.cores = 1, .backend = driver}).run([&] {
          return random_socket_steps(seed, folder.path()).run(pause);
        });
      }
      const auto [ours, theirs] = std::ranges::mismatch(simulated, real);
      if (ours == simulated.end()) continue;
      story before(simulated.begin(), ours);
      for (std::string& each : before) each.resize(std::min<std::size_t>(each.size(), 24));
      FAIL(fmt::format("simulated \"{}\", real \"{}\", after: {}", *ours, *theirs,
                       fmt::join(before, " | ")));
    }
  }
  for (const char* each : {"read: Connection reset by peer", "write: Broken pipe",
                           "connect: Connection refused", "left true, unread true"}) {
    CHECK(seen.contains(each));
  }
}

TEST_CASE("a simulated listener takes no port or path of the machine", "[net]") {
  const scratch_folder folder;
  const net::listener real = net::listen("127.0.0.1:0");
  simulation().run([&] {
    EXPECT_EQ(net::connect(real.local_address()).error(), std::errc::connection_refused);
    const net::listener same = net::listener::bind(real.local_address()).value();
    EXPECT_EQ(net::listener::bind(real.local_address()).error(), std::errc::address_in_use);
    const net::listener by_path = net::listen("unix:" + (folder.path() / "door").string());
    EXPECT(std::filesystem::is_empty(folder.path()));
  });
  check_findings();
}

TEST_CASE("a simulated stream is cut at random, and holds its writer back", "[net]") {
  simulation({}, {.network = {.buffer_bytes = 1000}}).run([] {
    auto [near, far] = connected_pair();
    const std::string bytes = patterned(100'000);
    auto writer =
        spawn([&near = near, &bytes] { return near.write_all(bytes) && near.shutdown_write(); });
    sleep_for(1h).value();
    EXPECT(!writer.done());
    std::string received;
    std::set<std::size_t> sizes;
    for (std::array<char, 500> piece{}; const auto count = far.read_some(piece);) {
      received.append(piece.data(), *count);
      sizes.insert(*count);
    }
    EXPECT(writer.join() && received == bytes && sizes.size() > 20);
  });
  check_findings();
}

TEST_CASE("a full simulated backlog keeps further clients waiting", "[net]") {
  simulation({}, {.network = {.backlog = 2}}).run([] {
    net::listener door = net::listen("127.0.0.1:80");
    const auto connect = [] {
      return with_timeout(10s, [] { return net::connect("localhost:80"); });
    };
    const std::array waiting{connect(), connect()};
    EXPECT(waiting[0] && waiting[1]);
    EXPECT_EQ(connect().error(), std::errc::timed_out);
    auto third = spawn(connect);
    EXPECT(door.accept() && third.join());
  });
  check_findings();
}

}  // namespace
}  // namespace weft::test
