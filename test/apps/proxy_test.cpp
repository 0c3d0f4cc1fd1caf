#include "support/process.hpp"
#include "support/sockets.hpp"
#include "support/variants.hpp"

#include <weft/core/combinators.hpp>

namespace weft::test {
namespace {

/// A weft-proxy, and the listener that it forwards to.
struct proxied {
  explicit proxied(std::vector<std::string> options = {}) : child(command(std::move(options))) {}

  std::vector<std::string> command(std::vector<std::string> options) const {
    options.insert(options.begin(), {"weft-proxy", "--port=0", "--target",
                                     fmt::format("localhost:{}", target.local_address().port())});
    return options;
  }

  socket_pair connect() {
    net::socket client = connect_to(address);
    return {std::move(client), target.accept().value()};
  }

  net::listener target = net::listen("127.0.0.1:0");
  process child;
  std::string address = child.listening_address();
};

/// A stream that repeats with a prime period, so that a lost or doubled piece shows.
void send_and_check(net::socket& from, net::socket& to, std::size_t size) {
  constexpr std::size_t period = 1'000'003;
  static const std::string cycle = patterned(period);
  wait_all(
      [&] {
        for (std::size_t sent = 0; sent < size; sent += period) {
          from.write_all(std::string_view(cycle).substr(0, size - sent)).value();
        }
        from.shutdown_write().value();
      },
      [&] {
        std::vector<char> buffer(period);
        std::size_t received = 0;
        while (const auto count = to.read_some(std::span(buffer).subspan(received % period))) {
          const std::size_t at = received % period;
          EXPECT(std::string_view(&buffer[at], *count) ==
                 std::string_view(cycle).substr(at, *count));
          received += *count;
        }
        EXPECT_EQ(received, size);
      });
}

TEST_CASE("a gigabyte passes through weft-proxy intact each way, under chaos too", "[apps]") {
  const auto size = static_cast<std::size_t>(sanitized() ? 1 << 24 : 1 << 30);
  for (const backend driver : backends()) {
    for (const bool chaos : {false, true}) {
      const variant chosen{
          {.cores = 2, .steal = steal_modes().back(), .backend = driver, .chaos = chaos}};
      INFO(chosen.name());
      proxied proxy(chosen.flags());
      on_plain_runtime([&] {
        socket_pair ends = proxy.connect();
        wait_all([&] { send_and_check(ends.near, ends.far, size); },
                 [&] { send_and_check(ends.far, ends.near, size); });
      });
      CHECK(proxy.child.stop(SIGTERM).status == 0);
    }
  }
}

TEST_CASE("weft-proxy passes on a half-close, and a reset as a reset", "[apps]") {
  proxied proxy;
  on_plain_runtime([&] {
    socket_pair ends = proxy.connect();
    ends.near.write_all("question").value();
    ends.near.shutdown_write().value();
    EXPECT_EQ(read_to_end(ends.far), "question");
    ends.far.write_all("answer").value();
    ends.far.close();
    EXPECT_EQ(read_to_end(ends.near), "answer");

    ends = proxy.connect();
    ends.far.reset();
    EXPECT_THROWS(std::system_error, read_to_end(ends.near));
  });
  proxy.target.close();
  on_plain_runtime([&] {
    // The reset may be there before the connect has returned.
    auto unserved = net::connect(proxy.address);
    std::array<char, 1> byte{};
    EXPECT_EQ(unserved ? unserved->read_some(byte).error() : unserved.error(),
              std::errc::connection_reset);
  });
  CHECK(proxy.child.stop(SIGINT).says("Connection refused"));
}

TEST_CASE("when weft-proxy is killed, both sides see a reset", "[apps]") {
  proxied proxy;
  on_plain_runtime([&] {
    socket_pair ends = proxy.connect();
    std::array<char, 1> byte{};
    EXPECT(ends.near.write_all("x") && ends.far.read_some(byte));
    proxy.child.signal(SIGKILL);
    EXPECT_THROWS(std::system_error, read_to_end(ends.near));
    EXPECT_THROWS(std::system_error, read_to_end(ends.far));
  });
}

TEST_CASE("weft-proxy drops an idle connection, and not one that is busy one way", "[apps]") {
  proxied proxy({"--idle-timeout=1"});
  on_plain_runtime([&] {
    socket_pair busy = proxy.connect();
    socket_pair idle = proxy.connect();
    wait_first([&] { EXPECT_THROWS(std::system_error, read_to_end(idle.near)); },
               [&] {
                 while (sleep_for(20ms) && busy.far.write_all(".")) {
                 }
               });
    EXPECT(busy.near.write_all("still here") && busy.near.shutdown_write());
    EXPECT_EQ(read_to_end(busy.far), "still here");
  });
}

TEST_CASE("weft-proxy needs a target that it can read", "[apps]") {
  CHECK(process({"weft-proxy", "--port=0"}).wait().says("--target HOST:PORT is required"));
  const ending end = process({"weft-proxy", "--port=0", "--target=localhost"}).wait();
  CHECK(end.status == 1);
  CHECK(end.says("cannot use --target \"localhost\" as HOST:PORT"));
}

}  // namespace
}  // namespace weft::test
