#include <weft/net/http/client.hpp>
#include <weft/net/http/server.hpp>
#include "support/certificates.hpp"
#include "support/variants.hpp"
#include "support/web.hpp"

#include <unistd.h>
#include <boost/algorithm/string/case_conv.hpp>

#include <csignal>

namespace weft::test {
namespace {

/// A weft-gateway with HTTPS on both sides. Its upstream runs only during `with_upstream`.
class gateway_rig {
 public:
  explicit gateway_rig(const std::string& timeout)
      : gateway(command(timeout)), url_("https://" + gateway.listening_address()) {}

  void with_upstream(const http::router& routes, detail::function_ref<void(http::client&)> body) {
    run({.settings = {.cores = 2, .chaos = true}, .mobility = mobile}, [&] {
      const task<> serving = spawn([&] {
        http::serve(tls_server_as("local").secure(
                        net::listener::adopt(descriptor(::dup(door_.native_handle()))).value()),
                    {.mobility = mobile}, routes, {.most_streams = may_use_http2 ? 8U : 0U});
      });
      http::client client(
          {.tls = trusting_client(),
           .version = may_use_http2 ? http::version::automatic : http::version::http1});
      body(client);
    });
  }

  [[nodiscard]] http::client_request request(const char* method, const char* path,
                                             const char* key = "large") const {
    return {.method = method, .url = url_ + path, .headers = {{"x-api-key", key}}};
  }

  const scratch_folder folder;
  /// Catch2 runs each test once for each value.
  const bool may_use_http2 = GENERATE(false, true);

 private:
  std::vector<std::string> command(const std::string& timeout) {
    folder.write("tenants",
                 "\xEF\xBB\xBF# name key rate burst\r\n\r\n  acme large 1e6 1e6\r\ntiny\tsmall "
                 "0.001 2 # a comment");
    return with_tls({"weft-gateway", "--port=0", "--cores=2", "--chaos", "--tenants",
                     folder.path() / "tenants", "--timeout", timeout, "--upstream",
                     "https://" + door_.local_address().to_string(), "--upstream-ca", pem("root")});
  }

  net::listener door_ = net::listen("127.0.0.1:0");

 public:
  process gateway;

 private:
  std::string url_;
};

TEST_CASE("the gateway passes requests on, limits each tenant, and reloads", "[apps]") {
  NEEDS_TLS();
  http::router routes;
  routes.get("/headers", [](const http::request& request, http::response& reply) {
    for (const auto& [name, value] : request.headers())
      reply.print("{}={};", boost::to_lower_copy(name), value);
  });
  routes.get("/cut", [](auto& /*request*/, http::response& reply) {
    reply.write("a part");
    reply.flush().value();
    reply.abort();
  });
  routes.get("/moved", [](const http::request& request, http::response& reply) {
    reply.set_status(302);
    reply.add_header("Location", fmt::format("https://{}{}", request.header("Host").value_or(""),
                                             request.query("to").value_or("")));
  });
  routes.get("/never", [](const http::request& request, auto& /*reply*/) {
    std::ignore = request.connection().socket().wait_until_peer_leaves();
  });
  routes.add("*", "/{rest...}", [](const http::request& request, http::response& reply) {
    reply.set_status(202);
    reply.print("{} {}", request.target(), request.body());
  });
  gateway_rig rig("2");
  rig.with_upstream(routes, [&](http::client& client) {
    http::client_request forged = rig.request("GET", "/headers");
    for (const char* name : {"X-Tenant", "X_Tenant", "x-forwarded-for", "Forwarded", "Keep-Alive"})
      forged.headers.push_back({name, "forged"});
    const std::string seen = client.fetch(forged)->body();
    EXPECT(!has(seen, "forged") && !has(seen, "large"));
    EXPECT(has(seen, "x-tenant=acme;") && has(seen, "x-forwarded-for=127.0.0.1;") &&
           has(seen, "x-forwarded-proto=https;"));

    http::client_request posted = rig.request("POST", "/a%2Fb?c=d");
    posted.body = "text";
    const auto answer = client.fetch(posted);
    EXPECT(answer->status() == 202 && answer->body() == "/a%2Fb?c=d text");
    EXPECT(client.fetch(rig.request("HEAD", "/four"))->content_length() == 6U);
    EXPECT(client.fetch(rig.request("GET", "/moved?to=/here%23top"))->header("Location") ==
           "/here#top");
    EXPECT(client.fetch(rig.request("GET", "/moved?to=//evil.test"))->header("Location") ==
           "/.//evil.test");
    const auto cut = client.fetch(rig.request("GET", "/cut"));
    EXPECT(cut ? cut->status() == 502
               : cut.error() == http::errc::incomplete || cut.error() == http::errc::stream_reset);
    EXPECT_EQ(client.fetch(rig.request("GET", "/never"))->status(), 504);

    const auto status_for = [&](const char* key) {
      return client.fetch(rig.request("GET", "/", key))->status();
    };
    for (const int expected : {202, 202, 429}) EXPECT_EQ(status_for("small"), expected);
    EXPECT_EQ(status_for("new"), 401);
    rig.folder.write("tenants", "fresh new 1e6 1e6\ntiny renamed 0.001 2\n");
    rig.gateway.signal(SIGHUP);
    poll_until([&] { return status_for("new") == 202; });
    EXPECT(status_for("large") == 401 && status_for("renamed") == 429);
    rig.folder.write("tenants", "# fresh new 1e6 1e6\n");
    rig.gateway.signal(SIGHUP);
    poll_until([&] { return status_for("new") == 401; });
  });
  CHECK(rig.gateway.stop(SIGTERM).status == 0);
}

TEST_CASE("a gigabyte streams each way through the gateway, in bounded memory", "[apps]") {
  NEEDS_TLS();
  http::router routes;
  routes.add("PUT", "/", http::streamed{}, echo_pieces);
  gateway_rig rig("60");
  rig.with_upstream(routes, [&](http::client& client) {
    constexpr std::size_t piece_size = 1'000'000;
    const std::string twice = patterned(piece_size) + patterned(piece_size);
    const int pieces = sanitized() || emulated() ? 20 : rig.may_use_http2 ? 200 : 1000;
    http::client_request upload = rig.request("PUT", "/");
    upload.body_source = [&, given = 0]() mutable -> http::body_piece {
      if (given++ == pieces) return std::nullopt;
      return std::string_view(twice).substr(0, piece_size);
    };
    auto answer = client.open(upload);
    std::size_t received = 0;
    while (const auto piece = answer->read_body().value()) {
      if (*piece != std::string_view(twice).substr(received % piece_size, piece->size())) break;
      received += piece->size();
    }
    EXPECT_EQ(received, piece_size * static_cast<std::size_t>(pieces));
  });
  if (!sanitized()) CHECK(status_kib("VmHWM", rig.gateway.id()) < 32 << 10);
}

}  // namespace
}  // namespace weft::test
