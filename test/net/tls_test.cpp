#include <weft/core/combinators.hpp>
#include <weft/net/endings.hpp>
#include <weft/reactor/sharded.hpp>
#include "support/certificates.hpp"
#include "support/variants.hpp"
#include "support/web.hpp"

#include <filesystem>

namespace weft::test {
namespace {

struct secure_pair {
  /// The result has the client's error first.
  std::pair<std::error_code, std::error_code> shake_hands(const tls::client& trust,
                                                          const tls::server& secure,
                                                          std::string_view name = "localhost") {
    auto accepted = spawn(starting_on(1), [&] { return secure.handshake(server).error(); });
    const std::error_code connected = trust.handshake(client, name).error();
    return {connected, accepted.join()};
  }

  socket_pair sockets = connected_pair();
  net::connection client{std::move(sockets.near)};
  net::connection server{std::move(sockets.far)};
};

/// The next read gives at most `next` bytes, and each later one at most `usual`.
class splitting final : public net::layer {
 public:
  result<std::size_t> receive(std::span<char> buffer, read_hints hints) noexcept override {
    return below().receive(buffer.first(std::min(buffer.size(), std::exchange(next, usual))),
                           hints);
  }
  result<std::size_t> send(std::string_view bytes) noexcept override { return below().send(bytes); }

  std::size_t next = 1;
  std::size_t usual = 1;
};

void repeat_lines(net::connection& client) {
  while (const auto line = client.read_line(1024)) client.print("{}\n", *line);
}

std::string say(net::connection& peer, std::string_view line) {
  peer.print("{}\n", line);
  return peer.read_line(1024).value();
}

TEST_CASE("TLS carries bytes both ways at once, and ends in good order", "[net]") {
  NEEDS_TLS();
  const tls::server secure = tls_server_as("local");
  const tls::client trust = trusting_client();
  const std::string bytes = patterned(static_cast<std::size_t>(scaled(3'000'000)));
  on_main_variants([&] {
    secure_pair both;
    EXPECT(both.shake_hands(trust, secure) == std::pair<std::error_code, std::error_code>());
    const std::array ends{&both.client, &both.server};
    for (net::connection* each : ends) each->split();
    in_parallel(4, [&](unsigned index) {
      net::connection& peer = *ends[index / 2];
      if (index % 2 == 0) {
        EXPECT(peer.write(bytes) && peer.flush() && peer.stream().shutdown_write());
      } else {
        EXPECT(peer.read_exactly(bytes.size()).value() == bytes);
        EXPECT_EQ(peer.fill().error(), errc::end_of_stream);
      }
    });
  });
}

TEST_CASE("a bad certificate is refused with its reason, and nothing goes on in the clear",
          "[net]") {
  NEEDS_TLS();
  on_plain_runtime([] {
    const tls::client trust = trusting_client();
    using bad_case = std::array<const char*, 3>;
    for (const auto& [identity, name, reason] :
         {bad_case{"expired", "localhost", "has expired"},
          bad_case{"stranger", "localhost", "self-signed"},
          bad_case{"other", "localhost", "hostname mismatch"},
          bad_case{"localhost", "localhost", "hostname mismatch"},  // It has only a common name.
          bad_case{"local", "127.0.0.2", "IP address mismatch"},
          bad_case{"wild", "a.b.wild.test", "hostname mismatch"}}) {
      secure_pair both;
      const auto [of_client, of_server] = both.shake_hands(trust, tls_server_as(identity), name);
      EXPECT(of_client == tls::errc::bad_certificate && has(of_client.message(), reason));
      EXPECT(of_server == tls::errc::protocol && has(of_server.message(), "alert"));
      both.client.write("secret");
      EXPECT_EQ(both.client.flush().error(), errc::closed);
    }
    using namespace std::string_view_literals;
    for (const std::string_view name : {""sv, "."sv, ".test"sv, "other.test\0.evil"sv}) {
      EXPECT_EQ(secure_pair().shake_hands(trust, tls_server_as("other"), name).first,
                std::errc::invalid_argument);
    }
    EXPECT(secure_pair().shake_hands(tls::client(), tls_server_as("local")).first ==
           tls::errc::bad_certificate);
  });
}

TEST_CASE("SNI picks the certificate, ALPN the protocol, and any core resumes a session", "[net]") {
  NEEDS_TLS();
  on_plain_runtime([] {
    const tls::server secure(
        {.identities = {identity_of("local"), identity_of("wild"), identity_of("other")},
         .protocols = {"first", "second"}});
    const tls::client trust({.roots_file = pem("root"), .protocols = {"third", "second", "first"}});
    for (const auto& [name, subject] : {std::pair("OTHER.test.", "CN=other"),
                                        {"a.wild.test", "CN=wild"},
                                        {"127.0.0.1", "CN=local"}}) {
      secure_pair both;
      both.shake_hands(trust, secure, name);
      EXPECT_EQ(tls::session_of(both.client).value_or(tls::session()).peer_subject, subject);
      EXPECT_EQ(tls::session_of(both.server).value_or(tls::session()).protocol, "first");
    }
    const tls::client stranger({.roots_file = pem("root"), .protocols = {"third"}});
    EXPECT(has(secure_pair().shake_hands(stranger, secure).second.message(),
               "no application protocol"));

    net::entrance door = secure.listen("127.0.0.1:0");
    const std::string address = door.source.local_address().to_string();
    const task<> serving = spawn([&] {
      net::serve(std::move(door), {}, [](net::connection& client) {
        client.print("{} {}\n", this_core(),
                     tls::session_of(client).value_or(tls::session()).resumed);
      });
    });
    for (const char* expected : {"0 false", "1 true", "0 true"}) {
      EXPECT_EQ(trust.connect(address).value()->read_line(20).value(), expected);
    }
  });
}

TEST_CASE("a server can demand a client's certificate, and tells whose it is", "[net]") {
  NEEDS_TLS();
  on_plain_runtime([] {
    for (const bool is_optional : {false, true}) {
      const tls::server secure({.identities = {identity_of("local")},
                                .client_roots_file = pem("root"),
                                .client_certificate_optional = is_optional});
      const auto showing = [](const char* name) {
        return tls::client({.roots_file = pem("root"), .identity = identity_of(name)});
      };
      secure_pair both;
      both.shake_hands(showing("orders"), secure);
      const tls::session seen = tls::session_of(both.server).value_or(tls::session());
      EXPECT(seen.peer_subject == "CN=orders" && seen.server_name == "localhost" &&
             seen.version == "TLSv1.3");
      EXPECT(seen.peer_names == std::vector<std::string>{"spiffe://test/orders"});
      EXPECT(secure_pair().shake_hands(showing("stranger"), secure).second ==
             tls::errc::bad_certificate);
      EXPECT_EQ(!secure_pair().shake_hands(trusting_client(), secure).second, is_optional);
    }
  });
}

TEST_CASE("records that are split at any byte give the same text, and a cut is an error", "[net]") {
  NEEDS_TLS();
  on_plain_runtime([] {
    secure_pair both;
    auto owned = std::make_unique<splitting>();
    splitting& splitter = *owned;
    both.client.add_layer(std::make_unique<splitting>());
    both.server.add_layer(std::move(owned));
    both.shake_hands(trusting_client(), tls_server_as("local"));
    splitter.usual = 1000;
    for (std::size_t at = 1; at < 70; ++at) {
      splitter.next = at;
      both.client.stream().write_all("two rec").value();
      both.client.stream().write_all("ords\n").value();
      EXPECT_EQ(both.server.read_line(100).value(), "two records");
    }
    both.client.stream().write_all("the last line, or a part of it?").value();
    both.client.socket().shutdown_write().value();
    EXPECT(both.server.read_line(100).error() == tls::errc::truncated);
  });
}

TEST_CASE("a TLS write or read that times out loses nothing", "[net]") {
  NEEDS_TLS();
  on_plain_runtime([] {
    secure_pair both;
    both.shake_hands(trusting_client(), tls_server_as("local"));
    EXPECT_EQ(with_timeout(1ms, [&] { return both.server.fill(); }).error(), std::errc::timed_out);
    const std::string piece = patterned(50'001);
    std::string sent;
    do {
      sent += piece;
      both.client.write(piece);
    } while (with_timeout(5ms, [&] { return both.client.flush(); }));
    both.client.write("end");
    wait_all([&] { return both.client.flush(); },
             [&] { EXPECT(both.server.read_exactly(sent.size() + 3).value() == sent + "end"); });
  });
}

TEST_CASE("a TLS connection that a shard destroys still ends in good order", "[net]") {
  NEEDS_TLS();
  on_plain_runtime([] {
    auto [near, far] = connected_pair();
    net::connection client(std::move(near));
    auto kept = std::make_unique<net::connection>(std::move(far));
    wait_all([&] { return tls_server_as("local").handshake(*kept); },
             [&] { return trusting_client().handshake(client, "localhost"); });
    kept->write("last words");
    sharded<int>().call(1, [&](int& /*unused*/) { kept.reset(); });
    EXPECT_EQ(client.read_line(100).value(), "last words");
    EXPECT_EQ(client.fill().error(), errc::end_of_stream);
  });
}

TEST_CASE("a reload changes the certificate, and drops no connection", "[net]") {
  NEEDS_TLS();
  const scratch_folder folder;
  on_plain_runtime([&] {
    const tls::identity files{folder.path() / "pem", folder.path() / "key"};
    const auto install = [&](const std::string& name, const char* extension,
                             const std::string& to) {
      std::filesystem::copy_file(pem(name, extension), to,
                                 std::filesystem::copy_options::overwrite_existing);
    };
    install("local", ".pem", files.certificate_file);
    install("local", ".key", files.key_file);
    const tls::server secure({.identities = {files}});
    const tls::client trust = trusting_client();
    secure_pair early;
    early.shake_hands(trust, secure);
    const task<> echoing = spawn([&] { repeat_lines(early.server); });

    install("expired", ".pem", files.certificate_file);
    install("expired", ".key", files.key_file);
    EXPECT_THROWS(std::runtime_error, secure.reload());
    install("other", ".pem", files.certificate_file);
    EXPECT_THROWS(std::runtime_error, secure.reload());
    EXPECT(!secure_pair().shake_hands(trust, secure).first);
    install("other", ".key", files.key_file);
    secure.reload();
    EXPECT(!secure_pair().shake_hands(trust, secure, "other.test").first);
    EXPECT_EQ(say(early.client, "still here"), "still here");
  });
}

/// Sends only the first `passed` bytes, and keeps the others until `release`.
class withholding final : public net::layer {
 public:
  result<std::size_t> receive(std::span<char> buffer, read_hints hints) noexcept override {
    return below().receive(buffer, hints);
  }
  result<std::size_t> send(std::string_view bytes) noexcept override {
    if (passed == 0) {
      kept_ += bytes;
      return bytes.size();
    }
    const std::size_t count = below().send(bytes.substr(0, passed)).value();
    passed -= count;
    return count;
  }
  void release() { below().write_all(kept_).value(); }

  std::size_t passed = std::string_view::npos;

 private:
  std::string kept_;
};

TEST_CASE("a request whose record has begun to arrive is answered in a drain", "[net]") {
  NEEDS_TLS();
  on_plain_runtime([] {
    const tls::server secure = tls_server_as("local");
    std::atomic<bool> drains{false};
    test_server server({}, [&](net::connection& client) {
      const task<> noting = spawn([&] { drains = net::wait_for_drain().has_value(); });
      if (secure.handshake(client)) repeat_lines(client);
    });
    net::connection client(server.connect());
    auto owned = std::make_unique<withholding>();
    withholding& gate = *owned;
    client.add_layer(std::move(owned));
    trusting_client().handshake(client, "localhost").value();
    EXPECT_EQ(say(client, "first"), "first");

    gate.passed = 7;
    client.stream().write_all("second\n").value();
    server.fiber.cancel();
    poll_until([&] { return drains.load(); });
    gate.release();
    EXPECT_EQ(client.read_line(100).value(), "second");
  });
}

TEST_CASE("a handshake has a deadline, and neither silent nor idle clients delay a drain",
          "[net]") {
  NEEDS_TLS();
  const tls::client trust = trusting_client();
  const tls::server impatient({.identities = {identity_of("local")}, .handshake_timeout = 2ms});
  const tls::server patient({.identities = {identity_of("local")}, .handshake_timeout = 1h});
  on_main_variants([&] {
    secure_pair silent;
    EXPECT_EQ(impatient.handshake(silent.server).error(), std::errc::timed_out);

    // If any of the three clients held up the drain, this test would hang.
    test_server server({.drain_timeout = 1h}, [&](net::connection& client) {
      if (patient.handshake(client)) repeat_lines(client);
    });
    const net::socket mute = server.connect();
    net::socket halting = server.connect();
    halting.write_all("\x16\x03\x01").value();
    const auto idle = trust.connect(server.address.to_string()).value();
    EXPECT_EQ(say(*idle, "hello"), "hello");
    server.fiber.cancel();
    server.fiber.join();
    EXPECT_EQ(idle->fill().error(), errc::end_of_stream);
  });
}

}  // namespace
}  // namespace weft::test
