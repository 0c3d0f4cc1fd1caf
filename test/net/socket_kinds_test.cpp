#include <weft/net/datagram_socket.hpp>
#include <weft/net/resolve.hpp>
#include <weft/reactor/runtime.hpp>
#include "support/confine.hpp"
#include "support/process.hpp"
#include "support/sockets.hpp"
#include "support/variants.hpp"

#include <net/if.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <csignal>
#include <filesystem>
#include <fstream>

namespace weft::test {
namespace {

TEST_CASE("connect resolves a name, and tries each address", "[net]") {
  on_main_variants([] {
    net::listener door = net::listen("127.0.0.1:0");
    const net::address open = door.local_address();
    EXPECT(net::connect(fmt::format("LocalHost:{}", open.port()))->peer_address().value() == open);
    for (const char* text : {"localhost", "127.1:80", "127.0.0.1:x"}) {
      EXPECT_EQ(net::resolve(text).error(), std::errc::invalid_argument);
    }
    EXPECT_EQ(with_timeout(0s, [] { return net::resolve("localhost:1"); }).error(),
              std::errc::timed_out);

    const net::address refusing = net::listen("127.0.0.1:0").local_address();
    EXPECT(net::connect(std::array{refusing, open})->peer_address().value() == open);
    EXPECT_EQ(net::connect(std::array{refusing, refusing}).error(), std::errc::connection_refused);
  });
}

TEST_CASE("an address that does not answer gets only its share of the deadline", "[net]") {
  for (const backend driver : backends()) {
    run({{.cores = 2, .backend = driver}}, [] {
      // With its backlog full, a listener lets further connections hang.
      const net::listener silent = net::listen("127.0.0.1:0");
      EXPECT_EQ(::listen(silent.native_handle(), 0), 0);
      const net::socket filler = net::connect(silent.local_address()).value();
      EXPECT_EQ(with_timeout(20ms, [&] { return net::connect(silent.local_address()); }).error(),
                std::errc::timed_out);

      const net::listener open = net::listen("127.0.0.1:0");
      const std::array both{silent.local_address(), open.local_address()};
      EXPECT(with_timeout(2s, [&] { return net::connect(both); })->peer_address().value() ==
             both[1]);
    });
  }
}

TEST_CASE("Unix sockets, by path and by abstract name", "[net]") {
  const std::string path = fmt::format("/tmp/weft-test-{}.sock", ::getpid());
  on_main_variants([&] {
    for (const std::string& name : {"unix:" + path, "unix:@" + path}) {
      net::listener door = net::listen(name);  // the last variant's file is still there
      EXPECT_EQ(door.local_address().to_string(), name);
      socket_pair pair = connected_pair(door);
      EXPECT_THROWS(std::system_error, with_timeout(5ms, [&] { return net::listen(name); }));
      pair.near.write_all("hello").value();
      pair.near.close();
      EXPECT_EQ(read_to_end(pair.far), "hello");
    }
  });
  std::filesystem::remove(path);

  CHECK(net::address::parse("unix:" + std::string(108, 'x')).error() ==
        std::errc::filename_too_long);
  std::ofstream(path) << "not a socket";
  CHECK_THROWS_AS(net::listen("unix:" + path), std::system_error);
  CHECK(std::filesystem::remove(path));
}

TEST_CASE("datagrams keep their bounds and their sender", "[net]") {
  on_all_variants([] {
    const auto any = net::address::parse("127.0.0.1:0").value();
    auto first = net::datagram_socket::bind(any).value();
    auto second = net::datagram_socket::bind(any).value();
    auto sender = spawn(starting_on(1), [&] {
      for (const char* text : {"four", "", "too long", "end"}) {
        first.send_to(text, second.local_address().value()).value();
      }
    });
    std::array<char, 4> buffer{};
    const net::datagram got = second.receive_from(buffer).value();
    EXPECT_EQ(std::string(buffer.data(), got.size), "four");
    EXPECT(got.sender == first.local_address().value());
    EXPECT_EQ(second.receive_from(buffer)->size, 0);
    EXPECT_EQ(second.receive_from(buffer).error(), errc::too_long);
    EXPECT_EQ(second.receive_from(buffer)->size, 3);
    EXPECT_EQ(with_timeout(50us, [&] { return second.receive_from(buffer).error(); }),
              std::errc::timed_out);
  });
}

TEST_CASE("a datagram waits for a full Unix socket without spinning, and is not lost", "[net]") {
  const auto totals = run({{.cores = 1, .backend = backends().front()}}, [] {
    const auto bound = [](const char* role) {
      return net::datagram_socket::bind(
                 net::address::parse(fmt::format("unix:@weft-{}-{}", role, ::getpid())).value())
          .value();
    };
    auto from = bound("from");
    auto to = bound("to");
    const net::address target = to.local_address().value();
    int sent = 0;
    while (with_timeout(50ms, [&] { return from.send_to("x", target); })) ++sent;
    auto late = spawn([&] { return from.send_to("late", target); });
    std::array<char, 4> buffer{};
    while (sent-- > 0) EXPECT_EQ(to.receive_from(buffer)->size, 1);
    EXPECT_EQ(to.receive_from(buffer)->size, 4);
    EXPECT(late.join());

    auto doomed = std::make_unique<net::datagram_socket>(std::move(from));
    while (with_timeout(1ms, [&] { return doomed->send_to("x", target); })) {
    }
    auto cut_off =
        spawn([&sender = *doomed, &target] { return sender.send_to("x", target).error(); });
    yield();
    doomed.reset();
    EXPECT_EQ(cut_off.join(), errc::closed);
  });
  CHECK(totals[counter::switches] < 3000);  // a try every 200 µs, and one switch for each datagram
}

TEST_CASE("a vectored write sends every piece, however the kernel cuts it", "[net]") {
  const std::string whole = patterned(1'500'000);
  std::vector<std::string_view> pieces;
  for (std::size_t at = 0; at < whole.size(); at += pieces.back().size()) {
    pieces.push_back(std::string_view(whole).substr(at, pieces.size() % 7 * 3001));
  }
  pieces.emplace_back();
  on_main_variants([&] {
    socket_pair pair = connected_pair();
    pair.near.set_option(SOL_SOCKET, SO_SNDBUF, 100'000).value();
    auto reader = spawn(starting_on(1), [&] { return read_to_end(pair.far); });
    pair.near.write_all(pieces).value();
    pair.near.shutdown_write().value();
    EXPECT(reader.join() == whole);
  });
}

TEST_CASE("options are set, and descriptors released and adopted", "[net]") {
  on_main_variants([] {
    net::listener door = net::listener::adopt(net::listen("127.0.0.1:0").release()).value();
    socket_pair pair = connected_pair(door);
    EXPECT_EQ(*pair.far.option(IPPROTO_TCP, TCP_NODELAY), 1);
    pair.far.set_option(SOL_SOCKET, SO_KEEPALIVE, 1).value();

    descriptor raw = pair.far.release();
    EXPECT(!pair.far.is_open());
    // NOLINTBEGIN(bugprone-use-after-move): an adoption that fails leaves it here
    EXPECT_EQ(net::datagram_socket::adopt(std::move(raw)).error(), std::errc::wrong_protocol_type);
    EXPECT_EQ(net::listener::adopt(std::move(raw)).error(), std::errc::invalid_argument);
    net::socket adopted = net::socket::adopt(std::move(raw)).value();
    // NOLINTEND(bugprone-use-after-move)
    EXPECT_EQ(*adopted.option(SOL_SOCKET, SO_KEEPALIVE), 1);

    pair.near.reset();
    std::array<char, 1> byte{};
    EXPECT_EQ(adopted.read_some(byte).error(), std::errc::connection_reset);
  });
}

TEST_CASE("a Unix datagram socket replaces a file that was left, and not one in use", "[net]") {
  const scratch_folder folder;
  const auto name = net::address::parse("unix:" + (folder.path() / "box").string()).value();
  on_main_variants([&] {
    auto mailbox = net::datagram_socket::bind(name).value();  // the last variant's file is there
    const auto error_of = [&](const auto& bind) {
      return with_timeout(5ms, [&] { return bind(name).error(); });
    };
    EXPECT_EQ(error_of(net::datagram_socket::bind), std::errc::address_in_use);
    EXPECT_EQ(error_of([](const net::address& local) { return net::listener::bind(local); }),
              std::errc::address_in_use);
    mailbox.send_to("still here", name).value();
    std::array<char, 16> bytes{};
    EXPECT_EQ(mailbox.receive_from(bytes).value().size, 10);
  });
}

TEST_CASE("the addresses of a process that was just killed can be bound at once", "[net]") {
  const scratch_folder folder;
  const std::string tcp = net::listen("127.0.0.1:0").local_address().to_string();
  const auto bind_all_and_wait = [&] {
    runtime({.cores = 1}).run([&] {
      std::array doors{net::listen(tcp), net::listen("unix:" + (folder.path() / "door").string())};
      auto mailbox = net::datagram_socket::bind(net::address::parse(tcp).value()).value();
      std::array<char, 1> byte{};
      const std::array waiters{spawn([&] { return doors[0].accept().error(); }),
                               spawn([&] { return doors[1].accept().error(); }),
                               spawn([&] { return mailbox.receive_from(byte).error(); })};
      sleep_for(1ms).value();
      static_cast<void>(std::raise(SIGKILL));
    });
  };
  for (int start = 0; start < scaled(40); ++start) {
    const ending end = process(bind_all_and_wait).wait();
    INFO(end.err);
    REQUIRE(end.status == 128 + SIGKILL);
  }
}

TEST_CASE("a link-local address keeps its interface, from text and back", "[net]") {
  const auto by_name = net::address::parse("[fe80::1%lo]:80").value();
  CHECK(by_name.to_string() == "[fe80::1%lo]:80");
  CHECK(net::address::parse(fmt::format(" [FE80::1%{}]:80", ::if_nametoindex("lo"))).value() ==
        by_name);
  CHECK_FALSE(net::address::parse("[fe80::1]:80").value() == by_name);
  CHECK(net::address::parse("[fe80::1%999999]:80").value().to_string() == "[fe80::1%999999]:80");
  CHECK(net::resolve("[fe80::1%no-such]:80").error() == std::errc::no_such_device);
  CHECK(net::address::parse("[fe80::1%]:80").error() == std::errc::invalid_argument);
}

/// Moves this process to a network of its own, in which every client is given `port`.
bool give_every_client(unsigned port) {
  if (::unshare(CLONE_NEWUSER | CLONE_NEWNET) != 0) return false;
  ifreq loopback{};
  std::string_view("lo").copy(loopback.ifr_name, 2);
  loopback.ifr_flags = IFF_UP;
  const descriptor any(::socket(AF_INET, SOCK_DGRAM, 0));
  return ::ioctl(any.get(), SIOCSIFFLAGS, &loopback) == 0 &&
         std::ofstream("/proc/sys/net/ipv4/ip_local_port_range")
             << fmt::format("{0} {0}", port) << std::flush;
}

TEST_CASE("a connection that the kernel joins to itself is a refusal", "[net]") {
  for (const backend driver : backends()) {
    const ending end = check_succeeds([driver] {
      if (!give_every_client(40'000)) return fmt::print("a network namespace");
      runtime({.cores = 1, .backend = driver}).run([] {
        for (const char* peer : {"127.0.0.1:40000", "0.0.0.0:40000", "127.0.0.1:40000"}) {
          EXPECT_EQ(net::connect(peer).error(), std::errc::connection_refused);
        }
        EXPECT(net::listener::bind(net::address::parse("127.0.0.1:40000").value()));
      });
    });
    NEEDS(end.out.empty(), end.out);
  }
}

}  // namespace
}  // namespace weft::test
