// The admin endpoint.
#include <weft/core/event.hpp>
#include <weft/net/datagram_socket.hpp>
#include "net/src/admin/admin_server.hpp"
#include "support/admin_calls.hpp"
#include "support/process.hpp"
#include "support/variants.hpp"

namespace weft::test {
namespace {

/// A runtime with an endpoint, which has not been started.
struct administered {
  explicit administered(const admin_options& options = {.address = "127.0.0.1:0"})
      : endpoint(cores, options) {}

  std::string ask(std::string_view request, std::string_view body = {}) const {
    return ask_admin(address, request, body);
  }

  runtime cores{{.cores = 2, .stall_after = {}, .switchable = true}};
  admin::server endpoint;
  std::string address = endpoint.address().to_string();
};

TEST_CASE("a program is ready from its first wait for a client until it drains", "[net]") {
  administered service;
  CHECK(service.ask("GET /readyz") == "503 the runtime is not running\n");
  CHECK(service.ask("GET /healthz") == "200 ok\n");
  service.cores.start();
  net::listener door = net::listen("127.0.0.1:0");
  const std::string front = door.local_address().to_string();
  CHECK(service.ask("GET /readyz") == "503 starting\n");

  event greeted;
  event may_end;
  auto serving = service.cores.submit([&] {
    net::serve(std::move(door), {}, [&](net::connection& /*client*/) {
      greeted.set();
      std::ignore = may_end.wait();
    });
  });
  await_answer(service.address, "GET /readyz", "200 ready\n");
  service.cores.run([] { set_ready(false); });
  CHECK(service.ask("GET /readyz") == "503 not ready\n");
  service.cores.run([&] {
    set_ready(true);
    const net::socket client = connect_to(front);
    greeted.wait().value();
  });
  CHECK(service.ask("GET /readyz") == "200 ready\n");

  std::thread stopper([&] { service.cores.stop(); });
  await_answer(service.address, "GET /readyz", "503 draining\n");
  CHECK(service.ask("GET /metrics").find("\nweft_connections 1\n") != std::string::npos);
  may_end.set();
  stopper.join();
  serving.get();
}

TEST_CASE("a program's own loop over a socket makes it ready, but a client's socket does not",
          "[net]") {
  const auto receive_on = [](const std::string& local) {
    std::array<char, 1> byte{};
    std::ignore =
        net::datagram_socket::bind(*net::address::parse(local)).value().receive_from(byte);
  };
  const auto state_after = [](body_ref wait_for_client) {
    administered service;
    service.cores.start();
    service.cores.run([&] { with_timeout(1ms, wait_for_client); });
    return service.ask("GET /readyz");
  };
  CHECK(state_after([] { std::ignore = net::listen("127.0.0.1:0").accept(); }) == "200 ready\n");
  CHECK(state_after([&] { receive_on(unused_address()); }) == "200 ready\n");
  CHECK(state_after([&] { receive_on("127.0.0.1:0"); }) == "503 starting\n");
}

TEST_CASE("the admin endpoint answers while every core is stuck, and says so in the end", "[net]") {
  administered service({.address = "127.0.0.1:0", .hung_after = 20ms});
  service.cores.start();
  std::atomic<bool> released{false};
  std::atomic<int> hogs{0};
  for (const unsigned core : {0U, 1U}) {
    service.cores.submit({.core = core, .name = "hog"}, [&] {
      ++hogs;
      spin_until(released);
    });
  }
  while (hogs < 2) std::this_thread::yield();
  await_answer(service.address, "GET /healthz", "503 core 0 has not polled");
  CHECK(service.ask("GET /fibers").find("core 0: fiber \"hog\" has run for") != std::string::npos);
  const std::string metrics = service.ask("GET /metrics");
  CHECK(metrics.find("\nweft_fibers 2\n") != std::string::npos);
  CHECK(metrics.find("/healthz") == std::string::npos);
  CHECK(service.ask("PUT /steal", to_string(steal_modes().back())).starts_with("200 "));
  released = true;
  await_answer(service.address, "GET /healthz", "200 ok\n");
  service.cores.stop();
}

TEST_CASE("only PUT changes the mode, for good or for a time", "[net]") {
  administered service;
  service.cores.start();
  for (const char* bad : {"", "auto", "on off", "mode=on"}) {
    CHECK(service.ask("PUT /steal", bad) == "400 the body must be off, queue or on\n");
  }
  for (const char* bad :
       {"?for=5", "?for=-1s", "?for=25h", "?for=nans", "?fro=5s", "?for=1s&x=1"}) {
    CHECK(service.ask(fmt::format("PUT /steal{}", bad), "on").starts_with("400 the only query is"));
  }
  CHECK(service.ask("POST /steal", "on").starts_with("405 "));
  CHECK(service.ask("GET /steal", "on") == "200 off\n");
  if (!stealing_available()) {
    CHECK(service.ask("PUT /steal", "on").starts_with("409 this build of weft has no stealing"));
    return;
  }
  CHECK(service.ask("PUT /steal", " Queue\r\n") == "200 queue\n");
  CHECK(service.ask("GET /metrics").find(R"(steal="queue")") != std::string::npos);

  CHECK(service.ask("PUT /steal?for=1h", "off") == "200 off\n");
  CHECK(service.ask("PUT /steal?for=30MS", "on") == "200 on\n");
  await_answer(service.address, "GET /steal", "200 queue\n");
  CHECK(service.ask("PUT /steal?for=1h", "on") == "200 on\n");
  CHECK(service.ask("PUT /steal?For=0") == "200 queue\n");

  // A mode that the program sets outlasts a trial that was under way.
  service.ask("PUT /steal?for=20ms", "off");
  service.cores.set_steal_mode(steal_mode::on);
  std::this_thread::sleep_for(40ms);
  CHECK(service.ask("GET /steal") == "200 on\n");
}

TEST_CASE("the admin endpoint refuses what a web page could send", "[net]") {
  administered service({.address = "127.0.0.1:0", .names = {"Ops.Example.com"}});
  service.cores.start();
  const auto status_with = [&](std::string_view host, std::string_view header = "Accept: */*") {
    const std::string headers = fmt::format("Host: {}\r\n{}\r\n", host, header);
    const std::string read = ask_admin(service.address, "GET /steal", {}, headers).substr(0, 3);
    CHECK(ask_admin(service.address, "PUT /steal", "off", headers).starts_with(read));
    return read;
  };
  for (const char* host : {"LOCALHOST:9000", "10.1.2.3:9000", "[::1]:9000", "[::ffff:10.0.0.1]",
                           "app", "app.shop.svc.cluster.local:80", "ops.example.COM.:9000"}) {
    CHECK(status_with(host) == "200");
  }
  for (const char* host :
       {"evil.example", "localhost.evil.example:9000", "127.0.0.1.evil.example", "evil.example."}) {
    CHECK(status_with(host) == "403");
  }
  for (const char* header : {"Origin: http://evil.example", "origin: null", "Referer: http://x/",
                             "Sec-Fetch-Site: cross-site", "Sec-Fetch-Site: same-site",
                             "User-Agent: Mozilla/5.0\r\nAccept-Language: en"}) {
    CHECK(status_with("127.0.0.1", header) == "403");
  }
  CHECK(status_with("127.0.0.1", "Sec-Fetch-Site: none") == "200");
}

TEST_CASE("a program has an admin endpoint only if it is asked to, and a bare port is on loopback",
          "[net]") {
  // No port below 32768 is given out unasked, so this one stays free.
  const std::string port = std::to_string(20'000 + ::getpid() % 10'000);
  const std::string address = "127.0.0.1:" + port;
  process server({"weft-httpd", "--port=0", "--cores=2"}, {"WEFT_ADMIN= " + port});
  server.listening_address();
  await_answer(address, "GET /readyz", "200 ready\n");
  CHECK(ask_admin("127.0.0.2:" + port, "GET /readyz").empty());
  CHECK(ask_admin(address, "PUT /steal", to_string(steal_modes().back())).starts_with("200 "));

  const ending second =
      process({"weft-httpd", "--port=0", "--weft-admin", "http://" + address}).wait();
  CHECK(second.status == 1);
  CHECK(second.says("the admin endpoint cannot listen on " + address + ": Address already in use"));
  const ending end = server.stop(SIGTERM);
  CHECK(end.status == 0);
  CHECK(end.says("the admin endpoint is at " + address));

  process plain({"weft-httpd", "--port=0", "--weft-admin=OFF"}, {"WEFT_ADMIN=" + port});
  plain.listening_address();
  CHECK(ask_admin(address, "GET /healthz").empty());
  for (const char* bad : {":9000", "localhost", "70000"}) {
    const ending refused = process({"weft-httpd", "--weft-admin", bad}).wait();
    CHECK(refused.status == 2);
    CHECK(refused.says("--weft-admin must be a port on loopback"));
  }
}

}  // namespace
}  // namespace weft::test
