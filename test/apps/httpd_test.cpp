#include <weft/reactor/shard_of.hpp>
#include "support/process.hpp"
#include "support/sockets.hpp"
#include "support/variants.hpp"

#include <sys/resource.h>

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
    std::vector<std::string> command = each.flags();
    command.insert(command.begin(), {"weft-httpd", "--port=0"});
    process server(command);
    const std::string address = server.listening_address();
    CHECK(address.starts_with("127.0.0.1:"));
    CHECK(curl(address, "/") == "ok");
    CHECK(curl(address, "/count/a") == "1");
    CHECK(curl(address, "/count/b") == "1");
    CHECK(curl(address, "/count/%61") == "2");
    CHECK(curl(address, "/peek/a") == "0");
    CHECK(curl(address, "/tally/a") == "1");
    CHECK(curl(address, "/tally/a?us=10") == "2");
    CHECK(curl(address, "/peek/a") == "2");
    CHECK(curl(address, "/metrics").find(R"(weft_hot_partition_share{set="tally")") !=
          std::string::npos);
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
  for (const std::string route : {"/count/", "/tally/", "/peek/"}) {
    CHECK(curl(address, route + std::string(257, 'k'), "%{http_code}").ends_with("414"));
    CHECK(curl(address, route + "k?us=x", "%{http_code}").ends_with("400"));
  }
  CHECK(curl(address, "/count/k?then_us=x").starts_with("then_us must be"));
  for (const std::string key : {"a", "b", "c", "d"}) {
    CHECK(curl(address, "/tally/" + key, " %header{x-core}") ==
          fmt::format("1 {}", shard_of(key, 2)));
  }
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

TEST_CASE("weft-httpd counts every request of wrk's, and answers each with 200", "[apps]") {
  process server({"weft-httpd", "--port=0", "--cores=2", "--chaos"});
  const std::string address = server.listening_address();
  const std::string report =
      process({"wrk", "-t1", "-c32", "-d1s", "--timeout=60s", "http://" + address + "/count/w"})
          .wait()
          .out;
  INFO(report);
  CHECK(report.find("errors") == std::string::npos);
  CHECK(report.find("Non-2xx") == std::string::npos);
  const long answered = std::stol(report.substr(report.rfind('\n', report.find(" requests in"))));
  const long counted = std::stol(curl(address, "/count/w")) - 1;
  CHECK(answered > 0);
  CHECK((counted >= answered && counted <= answered + 32));  // wrk leaves its last ones unread
}

TEST_CASE("10,000 idle connections cost weft-httpd at most 16 KiB each", "[apps]") {
  constexpr std::size_t count = 10'000;
  rlimit descriptors{};
  ::getrlimit(RLIMIT_NOFILE, &descriptors);
  descriptors.rlim_cur = descriptors.rlim_max;
  NEEDS_NO_SANITIZER();
  NEEDS(descriptors.rlim_max >= count + 100, "a hard limit of 10,100 descriptors");
  REQUIRE(::setrlimit(RLIMIT_NOFILE, &descriptors) == 0);

  process server({"weft-httpd", "--port=0", "--cores=2"});
  const std::string address = server.listening_address();
  const std::size_t before = status_kib("VmRSS", server.id());
  on_plain_runtime([&] {
    std::vector<net::socket> clients(count);
    for (net::socket& client : clients) {
      client = connect_to(address);
      client.write_all("GET /count/a HTTP/1.1\r\nHost: a\r\nUser-Agent: a test\r\n\r\n").value();
      std::array<char, 512> reply{};
      client.read_some(reply).value();
    }
    const std::size_t grown = status_kib("VmRSS", server.id()) - before;
    fmt::print("{:.1f} KiB for each idle connection\n", static_cast<double>(grown) / count);
    EXPECT(grown <= 16 * count);
  });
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
