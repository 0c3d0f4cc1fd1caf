#include "support/sockets.hpp"
#include "support/variants.hpp"

namespace weft::test {
namespace {

TEST_CASE("addresses are read and written", "[net]") {
  for (const char* text : {"127.0.0.1:7000", "0.0.0.0:0", "[::1]:65535", "[2001:db8::5]:80"}) {
    CHECK(net::address::parse(text).value().to_string() == text);
  }
  CHECK(net::address::parse(" [2001:DB8::5]:080\r\n").value() ==
        net::address::parse("[2001:db8::5]:80").value());
  for (const char* text : {"", "127.0.0.1", "127.0.0.1:", ":80", "127.0.0.1:65536", "127.0.0.1:-1",
                           "127.0.0.1:80x", "::1:80", "[::1]", "1.2.3:80"}) {
    INFO(text);
    CHECK(net::address::parse(text).error() == std::errc::invalid_argument);
  }
  CHECK(net::join_host_port("::1", 80) == "[::1]:80");
  CHECK(net::join_host_port("[::1]", 80) == "[::1]:80");
}

TEST_CASE("a stream arrives intact both ways at once, over IPv4 and IPv6", "[net]") {
  const std::string payload = patterned(static_cast<std::size_t>(scaled(3'000'000)));
  on_all_variants([&] {
    for (const char* local : {"127.0.0.1:0", "[::1]:0"}) {
      auto door = net::listener::bind(net::address::parse(local).value());
      if (!door && local[0] == '[') continue;  // IPv6 is switched off here
      socket_pair pair = connected_pair(*door);
      EXPECT(pair.near.local_address().value() == pair.far.peer_address().value());
      in_parallel(4, [&](unsigned role) {
        net::socket& end = role < 2 ? pair.near : pair.far;
        if (role % 2 == 0) {
          end.write_all(payload).value();
          end.shutdown_write().value();
        } else {
          EXPECT(read_to_end(end) == payload);
        }
      });
    }
  });
}

TEST_CASE("socket failures come back as errors", "[net]") {
  on_all_variants([] {
    net::listener door = net::listen("127.0.0.1:0");
    const net::address local = door.local_address();
    EXPECT_EQ(with_timeout(5ms, [&] { return net::listener::bind(local).error(); }),
              std::errc::address_in_use);
    EXPECT_EQ(with_timeout(100us, [&] { return door.accept().error(); }), std::errc::timed_out);

    socket_pair pair = connected_pair(door);
    pair.far.close();
    result<void> written;
    while (written) written = pair.near.write_all("into the void");  // and no SIGPIPE
    EXPECT(written.error() == std::errc::broken_pipe ||
           written.error() == std::errc::connection_reset);
    EXPECT_EQ(pair.far.write_some("x").error(), errc::closed);

    door.close();
    EXPECT_EQ(net::connect(local).error(), std::errc::connection_refused);
  });
}

}  // namespace
}  // namespace weft::test
