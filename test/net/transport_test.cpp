// Connections over a transport of the user's own.
#include <weft/net/http/server.hpp>
#include "support/sockets.hpp"
#include "support/variants.hpp"

namespace weft::test {
namespace {

/// It has no socket. Its input is fixed, and it notes all that is done to it.
class script final : public net::transport {
 public:
  script(std::string_view input, std::string& record) : input_(input), record_(record) {}

  result<std::size_t> receive(std::span<char> buffer, read_hints /*hints*/) noexcept override {
    if (input_.empty()) return errc::end_of_stream;
    const std::size_t count = input_.copy(buffer.data(), buffer.size());
    input_.remove_prefix(count);
    return count;
  }

  result<std::size_t> send(std::string_view bytes) noexcept override {
    record_ += bytes.front();
    return 1U;
  }

  result<void> shutdown_write() noexcept override {
    record_ += "<end>";
    return {};
  }

 private:
  std::string_view input_;
  std::string& record_;
};

class shouting final : public net::layer {
 public:
  result<std::size_t> receive(std::span<char> buffer, read_hints hints) noexcept override {
    return below().receive(buffer, hints);
  }

  result<std::size_t> send(std::string_view bytes) noexcept override {
    const auto letter = static_cast<char>(std::toupper(bytes.front()));
    return below().send({&letter, 1});
  }
};

TEST_CASE("a connection and HTTP work over a transport and a layer of the user's own", "[net]") {
  on_plain_runtime([] {
    std::string record;
    net::connection client(std::make_unique<script>("GET / HTTP/1.1\r\nHost: a\r\n\r\n", record));
    client.add_layer(std::make_unique<shouting>());
    http::serve_connection(
        client, [](http::request& /*request*/, http::response& reply) { reply.write("hello"); });
    EXPECT(record.starts_with("HTTP/1.1 200 OK") && record.ends_with("\r\n\r\nHELLO<end>"));
    client.write("more");
    EXPECT_EQ(client.flush().error(), errc::closed);

    record.clear();
    net::connection dropped(std::make_unique<script>("", record));
    dropped.write("unsent");
    dropped.reset();
    EXPECT(dropped.close() && record.empty());
  });
}

TEST_CASE("a socket tells when its peer leaves, and a reset from an orderly end", "[net]") {
  on_main_variants([] {
    auto [near, far] = connected_pair();
    net::socket& peer = far;
    near.write_all("unread").value();
    const auto briefly = [](const auto& wait) { return with_timeout(3ms, wait).error(); };
    EXPECT_EQ(briefly([&] { return peer.wait_until_peer_leaves(); }), std::errc::timed_out);
    task<result<void>> leaving = spawn([&] { return peer.wait_until_peer_leaves(); });
    yield();
    near.shutdown_write().value();
    EXPECT(leaving.join() && peer.peer_has_left());
    EXPECT_EQ(briefly([&] { return peer.wait_for_reset(); }), std::errc::timed_out);
    near.reset();
    EXPECT(peer.wait_for_reset());
  });
}

}  // namespace
}  // namespace weft::test
