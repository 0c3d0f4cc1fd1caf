// The same program gives the same results on both drivers, and its time grows alike.
#include <weft/fs/file.hpp>
#include <weft/fs/operations.hpp>
#include <weft/net/datagram_socket.hpp>
#include <weft/reactor/blocking.hpp>
#include <weft/reactor/readiness.hpp>
#include <weft/reactor/runtime.hpp>
#include "support/modes.hpp"
#include "support/process.hpp"
#include "support/sockets.hpp"

#include <sys/stat.h>
#include <unistd.h>
#include <random>
#include <semaphore>
#include <set>

namespace weft::test {
namespace {

std::string told(const auto& outcome) {
  return outcome ? "done" : outcome.error().message();
}

/// One pinned fiber's random steps on two connected sockets, a listener and a datagram socket. Each
/// step starts a fiber that waits, and then acts on it without giving way: it feeds it, lets its
/// deadline pass, cancels it or closes its peer, in any order. So the driver finds all of that at
/// once, as after a stall.
class socket_program {
 public:
  socket_program(std::uint64_t seed, const scratch_folder& folder, duration timeout)
      : random_(seed),
        timeout_(timeout),
        door_(net::listen("unix:" + (folder.path() / "door").string())),
        mailbox_(net::datagram_socket::bind(
                     net::address::parse("unix:" + (folder.path() / "box").string()).value())
                     .value()) {}

  /// Whether the machine was so slow that a deadline passed before its step had begun to act.
  bool held_up = false;

  std::vector<std::string> run() {
    std::vector<std::string> results(12);
    for (std::string& each : results) each = step();
    return results;
  }

 private:
  enum class wait_kind : std::uint8_t { read, readiness, accept, datagram };

  std::string step() {
    if (!pair_.near.is_open() || !pair_.far.is_open()) {
      for (; !pending_clients_.empty(); pending_clients_.pop_back()) door_.accept().value();
      pair_ = connected_pair(door_);
    }
    const auto kind = static_cast<wait_kind>(random_() % 4);
    const bool timed = random_() % 2 == 0;
    time_point deadline{};
    auto waiter = spawn([&] {
      deadline = timed ? now() + timeout_ : never;
      return with_deadline(deadline, [&] { return wait_for(kind); });
    });
    while (deadline == time_point()) yield();
    if (random_() % 2 == 0) yield();
    held_up = held_up || now() >= deadline;

    const unconstrained without_giving_way;
    std::string story = fmt::format("wait {}", static_cast<int>(kind));
    for (auto actions = random_() % 3; actions > 0; --actions) story += ", " + act_on(waiter, kind);
    if (timed) {
      burn(deadline - now());
    } else {
      waiter.cancel();
    }
    return story + ": " + waiter.join();
  }

  std::string wait_for(wait_kind kind) {
    std::array<char, 64> bytes{};
    if (kind == wait_kind::readiness) return told(wait_readable(pair_.far.native_handle()));
    if (kind == wait_kind::accept) {
      const auto client = door_.accept();
      if (client) pending_clients_.pop_back();
      return told(client);
    }
    const auto count =
        kind == wait_kind::read ? pair_.far.read_some(std::span(bytes).first(1)) : receive(bytes);
    return count ? std::string(bytes.data(), *count) : told(count);
  }

  result<std::size_t> receive(std::span<char> bytes) {
    const auto got = mailbox_.receive_from(bytes);
    return got ? result<std::size_t>(got->size) : got.error();
  }

  /// With plain system calls, which never suspend.
  std::string act_on(task<std::string>& waiter, wait_kind kind) {
    const std::string text = std::to_string(random_() % 1000);
    const auto action = random_() % 5;
    if (action == 0) return waiter.cancel(), "cancel";
    if (action == 1) return pair_.near.close(), "peer closes";
    if (kind == wait_kind::accept) {
      const net::address& where = door_.local_address();
      const descriptor& client = pending_clients_.emplace_back(::socket(AF_UNIX, SOCK_STREAM, 0));
      EXPECT_EQ(::connect(client.get(), where.native(), where.native_size()), 0);
    } else if (kind == wait_kind::datagram) {
      const net::address where = mailbox_.local_address().value();
      ::sendto(mailbox_.native_handle(), text.data(), text.size(), MSG_DONTWAIT, where.native(),
               where.native_size());
    } else {
      ::send(pair_.near.native_handle(), text.data(), text.size(), MSG_DONTWAIT);
    }
    return "feed " + text;
  }

  std::mt19937_64 random_;
  duration timeout_;
  net::listener door_;
  net::datagram_socket mailbox_;
  socket_pair pair_;
  std::vector<descriptor> pending_clients_;
};

TEST_CASE("seeded random socket programs give the same results on both drivers", "[reactor]") {
  NEEDS_IO_URING();
  std::set<std::string> endings;
  for (std::uint64_t seed = 1; std::cmp_less_equal(seed, scaled(150)); ++seed) {
    INFO(seed);
    const auto results_on = [seed](backend driver) {
      const scratch_folder folder;
      return runtime({.cores = 1, .backend = driver}).run([&] {
        for (duration timeout = 1ms;; timeout *= 2) {
          socket_program program(seed, folder, timeout);
          if (auto results = program.run(); !program.held_up) return results;
        }
      });
    };
    const std::vector<std::string> on_ring = results_on(backend::uring);
    CHECK(results_on(backend::epoll) == on_ring);
    for (const std::string& each : on_ring) endings.insert(each.substr(each.find(": ") + 2));
  }
  check_findings();
  for (const std::error_code each :
       {make_error_code(std::errc::timed_out), make_error_code(std::errc::operation_canceled),
        make_error_code(errc::end_of_stream)}) {
    CHECK(endings.contains(each.message()));
  }
}

TEST_CASE("data that came in time is delivered, however late its core looks", "[reactor]") {
  for (const variant& each : each_mode(2, pinned)) {
    run(each, [] {
      // More than either driver collects in one turn.
      std::vector<socket_pair> pairs(300);
      net::listener door = net::listen("127.0.0.1:0");
      for (socket_pair& pair : pairs) pair = connected_pair(door);
      const time_point deadline = now() + (emulated() || sanitized() ? 2s : 200ms);
      std::vector<task<bool>> readers;
      readers.reserve(pairs.size());
      std::size_t waiting = 0;
      for (socket_pair& pair : pairs) {
        readers.push_back(spawn([&] {
          std::array<char, 1> byte{};
          const bool in_time = now() < deadline - 10ms;
          ++waiting;
          return with_deadline(deadline, [&] { return pair.far.read_some(byte); }) || !in_time;
        }));
      }
      poll_until([&] { return waiting == pairs.size(); });
      for (const socket_pair& pair : pairs) ::send(pair.near.native_handle(), "x", 1, 0);
      const bool sent_in_time = now() < deadline;
      burn(deadline - now() + 1ms);
      for (task<bool>& reader : readers) EXPECT(reader.join() || !sent_in_time);
    });
  }
}

TEST_CASE("a pipe is read and written as a file, and waiting for it has a deadline", "[reactor]") {
  const scratch_folder folder;
  const auto path = folder.path() / "pipe";
  REQUIRE(::mkfifo(path.c_str(), 0600) == 0);
  const std::string content = patterned(200'000);
  on_main_variants([&] {
    auto writer = spawn([&] {
      auto pipe = fs::file::open(path, fs::mode::update).value();
      std::array<char, 1> byte{};
      EXPECT_EQ(with_timeout(1ms, [&] { return pipe.read(byte).error().code; }),
                std::errc::timed_out);
      pipe.write("half").value();
      std::array<char, 8> bytes{};
      EXPECT_EQ(with_timeout(emulated() ? 500ms : 50ms, [&] { return pipe.read(bytes).value(); }),
                4);
      auto reader = spawn([&] { return fs::read_file(path, content.size()).value(); });
      pipe.write(content).value();
      return reader;
    });
    EXPECT(writer.join().join() == content);
  });
}

TEST_CASE("on epoll, each datagram wakes few of the fibers that wait for one", "[reactor]") {
  const int count = scaled(3000);
  const auto totals =
      run({{.cores = 1, .backend = backend::epoll, .stack_size = 64 << 10}}, [count] {
        auto mailbox =
            net::datagram_socket::bind(net::address::parse("127.0.0.1:0").value()).value();
        int received = 0;
        std::vector<task<>> waiters(static_cast<std::size_t>(count));
        for (task<>& each : waiters) {
          each = spawn([&] {
            std::array<char, 1> byte{};
            received += static_cast<int>(mailbox.receive_from(byte).value().size);
          });
        }
        poll_until([count] {
          return std::cmp_greater_equal(read_counters()[0][counter::io_started], count);
        });
        for (int sent = 1; sent <= count; ++sent) {
          mailbox.send_to("x", mailbox.local_address().value()).value();
          while (received < sent) yield();
        }
        EXPECT_EQ(received, count);
      });
  CHECK(std::cmp_less(totals[counter::io_started], 3 * count));
}

TEST_CASE("files are not held up by the program's own slow work", "[reactor]") {
  const scratch_folder folder;
  folder.write("file", "content");
  for (const backend driver : backends()) {
    run({{.cores = 1, .backend = driver, .blocking_threads = 1}}, [&] {
      std::binary_semaphore may_end(0);
      auto slow = spawn([&] { blocking([&] { may_end.acquire(); }).value(); });
      yield();
      EXPECT_EQ(fs::read_file(folder.path() / "file", 100).value(), "content");
      may_end.release();
    });
  }
}

}  // namespace
}  // namespace weft::test
