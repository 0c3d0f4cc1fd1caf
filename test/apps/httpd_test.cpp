#include "support/process.hpp"
#include "support/sockets.hpp"
#include "support/variants.hpp"

namespace weft::test {
namespace {

std::string curl(const std::string& address, const std::string& target,
                 const std::string& format = "") {
  return process({"curl", "--silent", "--globoff", "--noproxy", "*", "--write-out", format,
                  fmt::format("http://{}{}", address, target)})
      .wait()
      .out;
}

TEST_CASE("weft-httpd answers curl on every driver and in every mode", "[apps]") {
  for (const variant& each : main_variants()) {
    if (each.mobility != mobile) continue;
    INFO(each.name());
    const config& settings = each.settings;
    process server({"weft-httpd", "--port=0", fmt::format("--cores={}", settings.cores),
                    fmt::format("--backend={}", to_string(settings.backend)),
                    fmt::format("--chaos={}", settings.chaos)},
                   {fmt::format("WEFT_STEAL={}", to_string(settings.steal))});
    const std::string address = server.listening_address();
    CHECK(address.starts_with("127.0.0.1:"));
    CHECK(curl(address, "/") == "ok");
    CHECK(curl(address, "/count/a") == "1");
    CHECK(curl(address, "/count/b") == "1");
    CHECK(curl(address, "/count/%61") == "2");
    CHECK(curl(address, "/metrics").find(fmt::format("steal=\"{}\"", to_string(settings.steal))) !=
          std::string::npos);
    CHECK(server.stop(settings.chaos ? SIGINT : SIGTERM).status == 0);
  }
}

TEST_CASE("weft-httpd spreads connections round robin, and refuses what is past a limit",
          "[apps]") {
  process server({"weft-httpd", "--port", "0", "--cores", "2"});
  const std::string address = server.listening_address();
  for (const char* expected : {"ok 0", "ok 1", "ok 0"}) {
    CHECK(curl(address, "/spin?us=10", " %header{x-core}") == expected);
  }
  for (const char* target :
       {"/spin", "/spin?us=", "/spin?us=-1", "/spin?us=1x", "/spin?us=1000001"}) {
    CHECK(curl(address, target, "%{http_code}") ==
          "us must be a whole number from 0 to 1000000\n400");
  }
  CHECK(curl(address, "/count/" + std::string(257, 'k'), "%{http_code}").ends_with("414"));
}

TEST_CASE("weft-httpd finishes the request in hand on SIGTERM", "[apps]") {
  process server({"weft-httpd", "--port=0"});
  const std::string address = server.listening_address();
  on_plain_runtime([&] {
    net::connection idle(connect_to(address));
    net::connection client(connect_to(address));
    client.write("GET / HTTP/1.1\r\nHost: a\r\n\r\nGET /spin?us=1000 HTTP/1.1\r\n");
    while (!client.read_line(100)->empty()) {
    }
    EXPECT_EQ(*client.read_exactly(2), "ok");

    server.signal(SIGTERM);
    EXPECT_EQ(idle.read_line(1).error(), errc::end_of_stream);
    const std::string last = exchange(std::move(client.socket()), "Host: a\r\n\r\n");
    EXPECT(last.starts_with("HTTP/1.1 200 ") && last.ends_with("Connection: close\r\n\r\nok"));
  });
  CHECK(server.wait().status == 0);
}

TEST_CASE("weft-httpd says in one line why it cannot listen", "[apps]") {
  const net::listener taken = net::listen("127.0.0.1:0");
  const std::string port = std::to_string(taken.local_address().port());
  const ending in_use = process({"weft-httpd", "--backend=epoll", "--port", port}).wait();
  CHECK(in_use.status == 1);
  CHECK(in_use.err ==
        fmt::format("weft-httpd: cannot listen on 127.0.0.1:{}: Address already in use\n", port));

  const ending bad_port = process({"weft-httpd", "--port=65536"}).wait();
  CHECK(bad_port.status == 2);
  CHECK(bad_port.says("--port must be a whole number from 0 to 65535"));
}

}  // namespace
}  // namespace weft::test
