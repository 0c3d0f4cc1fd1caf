// Real clients against our servers, and our client against nginx, all with TLS.
#include <weft/net/http/client.hpp>
#include "support/certificates.hpp"
#include "support/variants.hpp"
#include "support/web.hpp"

#include <csignal>

namespace weft::test {
namespace {

constexpr const char* python_tls_session = R"(
import asyncio, socket, ssl, sys, websockets
port, trust = int(sys.argv[1]), ssl.create_default_context(cafile=sys.argv[2])

def request(session=None):
    with trust.wrap_socket(socket.create_connection(('127.0.0.1', port)), server_hostname='localhost',
                           session=session, suppress_ragged_eofs=False) as peer:
        peer.sendall(b'GET / HTTP/1.0\r\n\r\n')
        assert peer.makefile('rb').read().endswith(b'ok')
        return peer.session, peer.session_reused

async def talk():
    async with websockets.connect(f'wss://localhost:{port}/ws', ssl=trust) as peer:
        for message in ['caf\u00e9', b'', bytes(range(256)) * 4096]:
            await peer.send(message)
            assert await peer.recv() == message
        await peer.send(['in ', 'frag', 'ments'])
        assert await peer.recv() == 'in fragments'
        await (await peer.ping())
    assert peer.close_code == 1000

asyncio.run(talk())
for trust.maximum_version in [ssl.TLSVersion.TLSv1_3, ssl.TLSVersion.TLSv1_2]:
    assert request(request()[0])[1]
print('passed')
)";

constexpr const char* nginx_with_tls = R"(daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
  access_log off;
  keepalive_requests 3;
  client_body_temp_path temp; fastcgi_temp_path temp; proxy_temp_path temp; scgi_temp_path temp; uwsgi_temp_path temp;
  server {{
    listen 127.0.0.1:{} ssl;
    ssl_protocols {};
    ssl_certificate "{}";
    ssl_certificate_key "{}";
    root .;
    dav_methods PUT;
    location = /count {{ return 200 "$connection_requests $ssl_session_reused $ssl_server_name"; }}
    location = /down {{ return 302 http://localhost/; }}
  }}
}}
)";

std::string port_in(const std::string& address) {
  return address.substr(address.rfind(':') + 1);
}

std::string shell_output(const std::string& command) {
  const ending end = process({"sh", "-c", command}).wait();
  return end.out + end.err;
}

TEST_CASE("curl, openssl and Python speak TLS and WebSocket to weft-httpd", "[apps]") {
  NEEDS_TLS();
  process server(with_tls({"weft-httpd", "--port=0", "--cores=2", "--chaos"}));
  const std::string address = server.listening_address();
  const std::string url = "https://localhost:" + port_in(address);
  CHECK(process({"curl", "-sS", "--noproxy", "*", "--cacert", pem("root"), url, url + "/count/a"})
            .wait()
            .out == "ok1");

  const std::string s_client = fmt::format(
      "printf 'GET / HTTP/1.0\\r\\n\\r\\n' | openssl s_client -connect {} -ign_eof -CAfile {} ",
      address, pem("root"));
  const std::string modern = shell_output(s_client + "-verify_return_error -alpn spdy/3,http/1.1");
  CHECK((has(modern, "ALPN protocol: http/1.1") && has(modern, "\r\n\r\nok") &&
         has(modern, "closed\n")));
  CHECK(
      has(shell_output(s_client + "-tls1_1 -cipher DEFAULT@SECLEVEL=0"), "alert protocol version"));
  CHECK(has(shell_output(s_client + "-tls1_2 -cipher ECDHE-ECDSA-AES128-SHA"),
            "alert handshake failure"));

  const ending python =
      process({"/usr/bin/python3", "-c", python_tls_session, port_in(address), pem("root")}).wait();
  CHECK(python.out + python.err == "passed\n");
  CHECK(server.stop(SIGTERM).status == 0);
}

TEST_CASE("a name can have an ECDSA and an RSA key, and a refused client is logged on request",
          "[apps]") {
  NEEDS_TLS();
  process server(with_tls({"weft-httpd", "--port=0", "--cores=1", "--weft-log=Debug", "--tls-cert",
                           pem("rsa"), "--tls-key", pem("rsa", ".key")}));
  const std::string s_client = fmt::format(
      "printf 'GET / HTTP/1.0\\r\\n\\r\\n' | openssl s_client -connect {} -ign_eof -CAfile {} "
      "-verify_return_error -tls1_2 -cipher ECDHE-",
      server.listening_address(), pem("root"));
  for (const char* cipher : {"ECDSA-AES128-GCM-SHA256", "RSA-AES128-GCM-SHA256"}) {
    CHECK(has(shell_output(s_client + cipher), "\r\n\r\nok"));
  }
  CHECK(!has(shell_output(s_client + "RSA-AES128-SHA"), "\r\n\r\nok"));
  CHECK(server.stop(SIGTERM).says("no shared cipher"));
}

TEST_CASE("redis-cli speaks TLS to weft-kv, and through weft-proxy", "[apps]") {
  NEEDS_TLS();
  process secure(with_tls({"weft-kv", "--port=0", "--cores=2", "--memory-only"}));
  process plain({"weft-kv", "--port=0", "--cores=1", "--memory-only"});
  process proxy(
      with_tls({"weft-proxy", "--port=0", "--cores=2", "--target", plain.listening_address()}));
  for (process* server : {&secure, &proxy}) {
    const std::string cli = fmt::format("redis-cli --tls --cacert {} -p {} ", pem("root"),
                                        port_in(server->listening_address()));
    CHECK(shell_output(fmt::format(
              "seq 500000 | {0} -x set big && {0} mget big big | grep -c '^[0-9]'", cli)) ==
          "OK\n1000000\n");
    CHECK(server->stop(SIGTERM).status == 0);
  }
}

TEST_CASE("weft-compare drives https, and verifies it", "[apps]") {
  NEEDS_TLS();
  process server(with_tls({"weft-httpd", "--port=0", "--cores=1"}));
  std::vector<std::string> command{"weft-compare",
                                   "--repeats=1",
                                   "--run-ms=200",
                                   "--rate=200",
                                   "--sweep=none",
                                   "--connections=2",
                                   "--metrics-path=/metrics",
                                   "--connect",
                                   "https://localhost:" + port_in(server.listening_address())};
  CHECK(process(command).wait().says("certificate is refused"));
  command.insert(command.end(), {"--tls-ca", pem("root")});
  const ending end = process(command).wait();
  INFO(end.err);
  CHECK(end.status == 0);
}

TEST_CASE("a bad certificate or key is one line at start-up", "[apps]") {
  NEEDS_TLS();
  const std::string key = pem("local", ".key");
  for (const auto& [options, cause] : std::vector<std::pair<std::vector<std::string>, const char*>>{
           {{"--tls-cert", pem("none"), "--tls-key", key}, "none.pem\": No such file"},
           {{"--tls-cert", key, "--tls-key", key}, "holds no certificate"},
           {{"--tls-cert", pem("local"), "--tls-key", pem("local")}, "holds no private key"},
           {{"--tls-cert", pem("other"), "--tls-key", key}, "does not match"},
           {{"--tls-cert", pem("local"), "--tls-key", pem("locked", ".key")}, "has a passphrase"},
           {{"--tls-cert", pem("local")}, "one --tls-key for each"},
           {{"--tls-cert", "", "--tls-key", ""}, "--tls-cert"},
           {{"--tls-client-ca", pem("root")}, "needs --tls-cert"}}) {
    std::vector<std::string> command{"weft-httpd", "--port=0", "--cores=1"};
    command.insert(command.end(), options.begin(), options.end());
    const ending end = process(command).wait();
    INFO(end.err);
    CHECK((end.status != 0 && end.out.empty() && end.says(cause)));
    CHECK(std::ranges::count(end.err, '\n') == 1);
  }
}

TEST_CASE("the client works with nginx: keep-alive, resumption, and bodies both ways", "[apps]") {
  NEEDS_TLS();
  for (const char* version : {"TLSv1.2", "TLSv1.3"}) {
    const scratch_folder folder;
    const net::address address = net::listen("127.0.0.1:0").local_address();
    folder.write("nginx.conf", fmt::format(nginx_with_tls, address.port(), version, pem("local"),
                                           pem("local", ".key")));
    const process nginx(
        {"/usr/sbin/nginx", "-e", "stderr", "-p", folder.path(), "-c", "nginx.conf"});
    on_plain_runtime([&] {
      poll_until([&] { return net::connect(address).has_value(); });
      const std::string url = fmt::format("https://localhost:{}", address.port());
      http::client client({.tls = trusting_client()});
      for (const char* expected :
           {"1 . localhost", "2 . localhost", "3 . localhost", "1 r localhost"}) {
        EXPECT_EQ(client.get(url + "/count")->body(), expected);
      }
      const std::string content = patterned(900'000);
      EXPECT_EQ(client.fetch({.method = "PUT", .url = url + "/file", .body = content})->status(),
                201);
      EXPECT(client.get(url + "/file")->body() == content);
      EXPECT_EQ(client.fetch({.method = "PUT", .url = url + "/file", .body = content + content})
                    ->status(),
                413);
      EXPECT_EQ(client.fetch({.url = url + "/down", .redirects = 1}).error(),
                http::errc::insecure_redirect);
      EXPECT(http::client().get(url).error() == tls::errc::bad_certificate);
    });
  }
}

}  // namespace
}  // namespace weft::test
