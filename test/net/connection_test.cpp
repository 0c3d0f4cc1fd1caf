#include <weft/net/connection.hpp>

#include <weft/reactor/blocking.hpp>
#include <weft/reactor/runtime.hpp>
#include <weft/reactor/sharded.hpp>
#include "support/process.hpp"
#include "support/sockets.hpp"
#include "support/variants.hpp"

#include <future>
#include <optional>

namespace weft::test {
namespace {

TEST_CASE("lines are the same however the bytes are split", "[net]") {
  const std::string text = "one\r\n\ntwo\rthree\n12345678\r\nlast";
  on_main_variants([&] {
    for (std::size_t split = 0; split <= text.size(); ++split) {
      socket_pair pair = connected_pair();
      auto writer = spawn([&] {
        pair.near.write_all(text.substr(0, split)).value();
        sleep_for(50us).value();
        pair.near.write_all(text.substr(split)).value();
        pair.near.close();
      });
      net::connection stream(std::move(pair.far));
      for (const char* line : {"one", "", "two\rthree"}) EXPECT_EQ(*stream.read_line(9), line);
      EXPECT_EQ(stream.read_line(7).error(), errc::too_long);
      EXPECT_EQ(*stream.read_line(8), "12345678");
      EXPECT_EQ(*stream.read_line(8), "last");
      EXPECT_EQ(stream.read_line(8).error(), errc::end_of_stream);
    }
  });
}

TEST_CASE("a read that times out loses nothing", "[net]") {
  on_all_variants([] {
    socket_pair pair = connected_pair();
    net::connection stream(std::move(pair.far));
    pair.near.write_all("hal").value();
    EXPECT_EQ(with_timeout(200us, [&] { return stream.read_exactly(4).error(); }),
              std::errc::timed_out);
    pair.near.write_all("f and more").value();
    EXPECT_EQ(*stream.read_exactly(4), "half");
    std::array<char, 4> some{};
    EXPECT_EQ(std::string(some.data(), *stream.read_some(some)), " and");
    pair.near.close();
    EXPECT_EQ(stream.read_exactly(6).error(), errc::end_of_stream);
    EXPECT_EQ(stream.buffered(), " more");
  });
}

TEST_CASE("output goes out when a read would wait, when it piles up, and at the end", "[net]") {
  const std::string large = patterned(static_cast<std::size_t>(scaled(2'000'000)));
  on_all_variants([&] {
    socket_pair pair = connected_pair();
    auto echo = spawn(starting_on(1), [&] {
      net::connection stream(std::move(pair.far));
      stream.print("<{}>\n", *stream.read_line(100));
      stream.write(*stream.read_exactly(large.size()));
      EXPECT(stream.unsent() < net::connection::flush_threshold);
      stream.write("end");
    });
    net::connection stream(std::move(pair.near));
    stream.write("hello\n");
    EXPECT_EQ(*stream.read_line(100), "<hello>");
    stream.write(large);
    EXPECT(*stream.read_exactly(large.size() + 3) == large + "end");
    stream.close().value();
    echo.join();
  });
}

TEST_CASE("a failed write sticks, and fails the next read", "[net]") {
  on_main_variants([] {
    socket_pair pair = connected_pair();
    net::connection stream(std::move(pair.near));
    pair.far.write_all("first\nsecond\n").value();
    EXPECT_EQ(*stream.read_line(10), "first");
    pair.far.close();
    while (stream.write("into the void")) {
    }
    EXPECT(stream.write_error());
    EXPECT_EQ(stream.read_line(10).error(), stream.write_error());
  });
}

TEST_CASE("a flush that times out goes on where it stopped", "[net]") {
  on_main_variants([] {
    socket_pair pair = connected_pair();
    net::connection stream(std::move(pair.near));
    const std::string piece = patterned(50'000);
    std::string written;
    do {
      stream.write(piece);
      written += piece;
    } while (with_timeout(2ms, [&] { return stream.flush(); }));
    auto reader = spawn([&] {
      std::string all = read_to_end(pair.far);
      pair.far.close();
      return all;
    });
    stream.flush().value();
    stream.close().value();
    EXPECT(reader.join() == written);
  });
}

TEST_CASE("closing with unread input does not destroy the reply", "[net]") {
  const std::string reply = patterned(300'000);
  on_main_variants([&] {
    socket_pair pair = connected_pair();
    pair.near.write_all("never read").value();
    auto server = spawn([&] { net::connection(std::move(pair.far)).write(reply); });
    sleep_for(2ms).value();
    EXPECT(read_to_end(pair.near) == reply);
    pair.near.close();
    server.join();
  });
}

TEST_CASE("one fiber reads and another writes, after split", "[net]") {
  const std::string payload = patterned(500'000);
  on_main_variants([&] {
    const test_server echo({}, [](net::connection& client) {
      while (client.fill()) {
        client.write(client.buffered());
        client.consume(client.buffered().size());
      }
    });
    net::connection stream(echo.connect());
    const auto halves = stream.split();
    auto writer = spawn(starting_on(1), [&] {
      halves.out.write(payload);
      halves.out.flush().value();
    });
    EXPECT(*halves.in.read_exactly(payload.size()) == payload);
    writer.join();
  });
  check_panics("give one fiber each half of connection::split()", [] {
    socket_pair pair = connected_pair();
    net::connection stream(std::move(pair.near));
    auto writer = spawn([&] {
      while (stream.write(std::string(100'000, 'x'))) {
      }
    });
    sleep_for(50ms).value();
    static_cast<void>(stream.read_line(1));
  });
}

TEST_CASE("a connection can be destroyed where there is no fiber, and loses nothing", "[net]") {
  on_main_variants([] {
    sharded<int> shards;
    for (const unsigned place : {0U, 1U, 2U}) {
      for (const std::size_t size : {0U, 5U, 60'000U}) {
        socket_pair pair = connected_pair();
        // So little room that the largest output cannot go at once.
        pair.far.set_option(SOL_SOCKET, SO_SNDBUF, 4096).value();
        if (size > 0) pair.near.write_all("never read").value();
        std::optional<net::connection> stream(std::move(pair.far));
        stream->write(patterned(size));
        auto reader = spawn([&] {
          std::string all = read_to_end(pair.near);
          pair.near.close();
          return all;
        });
        const auto destroy = [&](auto&... /*shard*/) { stream.reset(); };
        place < 2 ? shards.call(place, destroy) : blocking([&] { destroy(); }).value();
        EXPECT(reader.join() == patterned(size));
      }
    }
  });
}

TEST_CASE("output of a connection that was closed in a call outlasts the runtime's stop", "[net]") {
  const std::string farewell = patterned(60'000);
  runtime client({.cores = 1});
  client.start();
  std::future<std::string> received;
  runtime({.cores = 1}).run([&] {
    socket_pair pair = connected_pair();
    pair.far.set_option(SOL_SOCKET, SO_SNDBUF, 4096).value();
    net::connection stream(std::move(pair.far));
    stream.write(farewell);
    sharded<int>().call(0, [&](int& /*shard*/) { stream.close().value(); });
    received = client.submit([peer = std::move(pair.near)]() mutable {
      sleep_for(20ms).value();
      return read_to_end(peer);
    });
  });
  CHECK(received.get() == farewell);
}

}  // namespace
}  // namespace weft::test
