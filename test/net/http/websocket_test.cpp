#include <weft/core/event.hpp>
#include <weft/net/http/websocket.hpp>
#include "net/src/http/websocket/frames.hpp"
#include "support/variants.hpp"
#include "support/web.hpp"

namespace weft::test {
namespace {

using namespace std::string_literals;

constexpr const char* opening =
    "GET / HTTP/1.1\r\nHost: a\r\nUpgrade: WebSocket\r\nConnection: keep-alive, Upgrade\r\n"
    "Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n";

/// A client's frame. `first` is its first byte, which has the final bit and the opcode.
std::string masked_frame(unsigned first, std::string_view payload) {
  constexpr std::string_view mask = "\x01\x80\x55\xff";
  std::string frame = http::detail::frame_header({}, payload.size());
  frame[0] = static_cast<char>(first);
  frame[1] = static_cast<char>(frame[1] | 0x80);
  frame += mask;
  for (std::size_t at = 0; at < payload.size(); ++at)
    frame += static_cast<char>(payload[at] ^ mask[at % 4]);
  return frame;
}

web_server serving_websocket(const http::websocket_options& options,
                             std::function<void(http::websocket&)> talk) {
  http::router routes;
  routes.get("/", [options, talk = std::move(talk)](auto& request, auto& reply) {
    if (auto client = http::websocket::accept(request, reply, options)) talk(*client);
  });
  return web_server(routes);
}

void echo_messages(http::websocket& client) {
  while (const auto message = client.receive()) client.send(*message).value();
}

/// Returns the head of the response.
std::string open_websocket(net::connection& server, std::string_view more_headers = {}) {
  server.print("{}{}\r\n", opening, more_headers);
  while (!has(server.buffered(), "\r\n\r\n")) server.fill().value();
  return server.read_exactly(server.buffered().find("\r\n\r\n") + 4).value();
}

/// Sends `frames` right behind the request, and returns all that follows the response's head.
std::string frames_after(const web_server& server, const std::string& frames) {
  const std::string all = exchange(server.connect(), opening + "\r\n"s + frames);
  return all.substr(all.find("\r\n\r\n") + 4);
}

TEST_CASE("frames that are split at any byte give the same messages", "[net]") {
  using http::detail::frame_decoder;
  using enum http::detail::opcode;
  const std::string large = patterned(300);
  const std::string frames = masked_frame(0x01, "caf\xC3") + masked_frame(0x89, "ping") +
                             masked_frame(0x00, "") + masked_frame(0x80, "\xA9") +
                             masked_frame(0x82, large) + masked_frame(0x81, "") +
                             masked_frame(0x88, "");
  const std::vector<frame_decoder::unit> expected{
      {ping, "ping"}, {text, "caf\xC3\xA9"}, {binary, large}, {text, ""}, {close, ""}};
  for (std::size_t step = 1; step <= frames.size(); ++step) {
    frame_decoder decoder(300);
    std::vector<frame_decoder::unit> found;
    std::string arrived;
    for (std::size_t at = 0; at < frames.size(); at += step) {
      std::string_view rest = arrived.append(frames, at, step);
      while (auto next = decoder.decode(rest)) found.push_back(*next);
      arrived.erase(0, arrived.size() - rest.size());
    }
    CHECK(found == expected);
  }
}

TEST_CASE("a WebSocket opens only for a fit request from an allowed page", "[net]") {
  on_plain_runtime([] {
    const web_server server = serving_websocket(
        {.protocols = {"v2", "v1"}, .origins = {"https://Friend.test:443/"}}, echo_messages);
    const auto head_for = [&](const char* header) {
      net::connection client(server.connect());
      return open_websocket(client, header);
    };
    const std::string head = head_for("Sec-WebSocket-Protocol: v1, v2\r\n");
    EXPECT(head.starts_with("HTTP/1.1 101") &&
           has(head, "Accept: s3pPLMBiTxaQ9kYGzzhZRbK+xOo=\r\n") && has(head, "Protocol: v2\r\n"));
    EXPECT(head_for("Origin: https://a\r\n").starts_with("HTTP/1.1 101"));
    EXPECT(head_for("Origin: https://friend.test\r\n").starts_with("HTTP/1.1 101"));
    EXPECT(head_for("Origin: https://a.evil.test\r\n").starts_with("HTTP/1.1 403"));
    EXPECT(exchange(server.connect(), "GET / HTTP/1.1\r\nHost: a\r\n\r\n")
               .starts_with("HTTP/1.1 426"));
  });
}

TEST_CASE("pings are answered, closing is echoed, and a broken rule has its code", "[net]") {
  on_plain_runtime([] {
    const web_server server = serving_websocket({.message_bytes = 5}, echo_messages);
    EXPECT_EQ(
        frames_after(server, masked_frame(0x01, "he") + masked_frame(0x89, "?") +
                                 masked_frame(0x80, "llo") + masked_frame(0x88, "\x0F\xA0 bye")),
        "\x8A\x01?\x81\x05hello\x88\x02\x0F\xA0");
    for (const auto& [frames, code] : std::vector<std::pair<std::string, int>>{
             {"\x81\x01x", 1002},
             {masked_frame(0xC1, "x"), 1002},
             {masked_frame(0x83, ""), 1002},
             {masked_frame(0x80, "x"), 1002},
             {masked_frame(0x09, ""), 1002},
             {masked_frame(0x89, std::string(126, 'x')), 1002},
             {masked_frame(0x01, "x") + masked_frame(0x81, "y"), 1002},
             {masked_frame(0x88, "\x03"), 1002},
             {masked_frame(0x88, "\x03\xED"), 1002},
             {masked_frame(0x81, "\xC3("), 1007},
             {masked_frame(0x02, "abc") + masked_frame(0x80, "def"), 1009},
             {"\x82\xFF" + std::string(12, '\xFF'), 1009}}) {
      const std::string answer = frames_after(server, frames);
      EXPECT(answer.starts_with('\x88'));
      EXPECT_EQ(http::detail::code_in(answer.substr(2)), code);
    }
  });
}

TEST_CASE("one fiber receives while others send, and their frames stay whole", "[net]") {
  on_main_variants([] {
    constexpr int rounds = 20;
    const web_server server = serving_websocket({}, [](http::websocket& client) {
      EXPECT_EQ(client.send_text("\xFF").error(), std::errc::illegal_byte_sequence);
      in_parallel(3, [&](unsigned index) {
        for (int round = 0; round < rounds; ++round) {
          if (index == 0) {
            EXPECT_EQ(client.receive()->data.size(), 70'000);
          } else {
            client.send_binary(std::string(70'000, static_cast<char>(index))).value();
          }
        }
      });
    });
    net::connection client(server.connect());
    open_websocket(client);
    // Nothing is read until all has been sent, so the server's reader must not wait for its
    // writers.
    for (int round = 0; round < rounds; ++round)
      client.write(masked_frame(0x89, "") + masked_frame(0x82, patterned(70'000)));
    int messages = 0;
    for (std::string start; (start = client.read_exactly(2).value())[0] != '\x88';) {
      if (start == "\x8A\0"s) continue;
      const std::string payload = client.read_exactly(8 + 70'000).value().substr(8);
      EXPECT(start == "\x82\x7F" && payload.find_first_not_of(payload[0]) == std::string::npos);
      ++messages;
    }
    client.write(masked_frame(0x88, ""));
    EXPECT_EQ(messages, 2 * rounds);
  });
}

TEST_CASE("a silent client is pinged and then dropped, and a drain closes with 1001", "[net]") {
  on_plain_runtime([] {
    const web_server impatient =
        serving_websocket({.ping_after = 5ms}, [](http::websocket& client) {
          // These short waits must not put the ping off.
          for (int tries = 0; tries < 100; ++tries)
            EXPECT_EQ(with_timeout(1ms, [&] { return client.receive(); }).error(),
                      std::errc::timed_out);
        });
    net::connection silent(impatient.connect());
    open_websocket(silent);
    EXPECT_EQ(silent.read_exactly(3).value(), "\x89\0\x88"s);

    web_server server = serving_websocket({}, echo_messages);
    net::connection idle(server.connect());
    open_websocket(idle);
    server.stop();
    EXPECT_EQ(idle.read_exactly(4).value(), "\x88\x02\x03\xE9");
  });
}

TEST_CASE("a pong counts although its handler was away when it came", "[net]") {
  on_plain_runtime([] {
    std::atomic<bool> was_pinged{false};
    event has_answered;
    const web_server server = serving_websocket({.ping_after = 50ms}, [&](http::websocket& client) {
      while (!was_pinged) std::ignore = with_timeout(1ms, [&] { return client.receive(); });
      has_answered.wait().value();
      sleep_for(60ms).value();
      client.send_text("back").value();
      echo_messages(client);
    });
    net::connection client(server.connect());
    open_websocket(client);
    EXPECT_EQ(client.read_exactly(2).value(), "\x89\0"s);
    was_pinged = true;
    sleep_for(3ms).value();
    EXPECT(client.write(masked_frame(0x8A, "")) && client.flush());
    has_answered.set();
    EXPECT_EQ(client.read_exactly(6).value(),
              "\x81\x04"
              "back");
    client.write(masked_frame(0x81, "hi"));
    EXPECT_EQ(client.read_exactly(4).value(), "\x81\x02hi");
  });
}

}  // namespace
}  // namespace weft::test
