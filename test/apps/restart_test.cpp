// The ways to restart a service that docs/deployment.md describes, each under load.
#include "support/admin_calls.hpp"
#include "support/http2.hpp"
#include "support/process.hpp"
#include "support/variants.hpp"

#include <boost/algorithm/string/replace.hpp>

#include <fcntl.h>
#include <sys/un.h>
#include <csignal>
#include <fstream>
#include <set>

namespace weft::test {
namespace {

/// Sends requests from another thread, on kept connections of both versions and on new ones. They
/// are POSTs where that tells a lost request, since a client sends a GET again by itself.
class steady_load {
 public:
  steady_load(const std::string& address, bool with_http2)
      : thread_([this, url = "http://" + address, with_http2] {
          runtime({.cores = 1, .stall_after = {}}).run([&] {
            in_parallel(with_http2 ? 3 : 2, [&](unsigned kind) { ask_until_stopped(url, kind); });
          });
        }) {}
  steady_load(const steady_load&) = delete;
  steady_load& operator=(const steady_load&) = delete;
  ~steady_load() {
    is_over_ = true;
    thread_.join();
  }

  void await_progress() const {
    for (const int goal = answers_ + 100; answers_ < goal;) std::this_thread::sleep_for(1ms);
  }

 private:
  void ask_until_stopped(const std::string& url, unsigned kind) {
    http::client client({.most_idle = kind == 0 ? 0U : 8U,
                         .version = kind == 2 ? http::version::http2 : http::version::http1});
    for (int each = 0; !is_over_; ++each, ++answers_) {
      const bool posts = each % 2 == 0;
      const auto answer = client.fetch({.method = posts ? "POST" : "GET",
                                        .url = fmt::format("{}/count/{}?us=100", url, each % 31)});
      if (EXPECT_EQ(answer.error(), std::error_code()))
        EXPECT_EQ(answer->status(), posts ? 405 : 200);
      sleep_for(500us).value();
    }
  }

  std::atomic<bool> is_over_{false};
  std::atomic<int> answers_{0};
  std::thread thread_;
};

std::string haproxy_block() {
  std::ifstream page(WEFT_SOURCE_DIR "/docs/deployment.md");
  std::string block;
  for (std::string line; std::getline(page, line) && line != "```haproxy";) {
  }
  for (std::string line; std::getline(page, line) && line != "```";) block += line + '\n';
  return block;
}

TEST_CASE("three instances behind the manual's HAProxy restart in turn, and no request fails",
          "[apps]") {
  NEEDS_HTTP2();
  // The manual's network becomes one on loopback that only this process uses.
  const std::string network =
      fmt::format("127.{}.{}.", 128 + ::getpid() / 256 % 128, ::getpid() % 256);
  const auto free_port = [&] {
    return std::to_string(net::listen(network + "1:0").local_address().port());
  };
  const std::string port = free_port();
  std::string admin_port = port;
  while (admin_port == port) admin_port = free_port();
  std::string configuration = haproxy_block();
  boost::replace_all(configuration, "port 9000", "port " + admin_port);
  boost::replace_all(configuration, ":8080", ":" + port);
  boost::replace_all(configuration, "10.0.0.", network);
  const scratch_folder folder;
  folder.write("haproxy.cfg", configuration);

  std::array<std::unique_ptr<process>, 3> instances;
  const auto at = [&](std::size_t index, const std::string& which) {
    return fmt::format("{}{}:{}", network, index + 1, which);
  };
  const auto start = [&](std::size_t index) {
    instances.at(index) = std::make_unique<process>(std::vector<std::string>{
        "weft-httpd", "--cores=1", fmt::format("--bind={}{}", network, index + 1), "--port=" + port,
        "--weft-admin=" + at(index, admin_port), "--weft-stop-delay-ms=600"});
    await_answer(at(index, admin_port), "GET /readyz", "200");
  };
  for (std::size_t index = 0; index < 3; ++index) start(index);
  const process haproxy(
      {"env", "PATH=/usr/sbin:/usr/bin", "haproxy", "-db", "-f", folder.path() / "haproxy.cfg"});
  const std::string front = at(8, port);
  await_answer(front, "GET /", "200");

  // Each key has one instance, and each instance has some keys.
  std::set<std::size_t> owners;
  for (int key = 0; key < 40; ++key) {
    const std::string request = fmt::format("GET /tally/{}", key);
    ask_admin(front, request);
    CHECK(ask_admin(front, request) == "200 2");
    for (std::size_t index = 0; index < 3; ++index) {
      if (ask_admin(at(index, port), request) == "200 3") owners.insert(index);
    }
  }
  CHECK(owners.size() == 3);
  {
    const steady_load load(front, true);
    for (std::size_t index = 0; index < 3; ++index) {
      load.await_progress();
      instances.at(index)->signal(SIGTERM);
      CHECK(instances.at(index)->wait().status == 0);
      start(index);
      while (!has(ask_admin(at(index, admin_port), "GET /metrics"), "/count/{key}"))
        load.await_progress();
    }
  }
  CHECK(check_findings() > 0);
}

TEST_CASE("a delayed stop fails /readyz and serves on, until a second signal", "[apps]") {
  const std::string admin = unused_address();
  process server({"weft-httpd", "--cores=1", "--port=0", "--weft-admin", admin},
                 {"WEFT_STOP_DELAY_MS=600000"});
  const std::string address = server.listening_address();
  await_answer(admin, "GET /readyz", "200");
  server.signal(SIGTERM);
  await_answer(admin, "GET /readyz", "503 draining");
  std::this_thread::sleep_for(1100ms);
  CHECK(ask_admin(address, "GET /") == "200 ok");
  CHECK(server.stop(SIGTERM).status == 128 + SIGTERM);
}

TEST_CASE("systemd's socket passes from one process to the next, and no request fails", "[apps]") {
  const net::listener held = net::listen("127.0.0.1:0");
  const descriptor inherited(::fcntl(held.native_handle(), F_DUPFD, 100));
  const std::string name = fmt::format("@weft-notices-{}", ::getpid());
  const descriptor notices(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  const net::address where = net::address::parse("unix:" + name).value();
  REQUIRE(::bind(notices.get(), where.native(), where.native_size()) == 0);
  const timeval patience{.tv_sec = 60, .tv_usec = 0};
  REQUIRE(::setsockopt(notices.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) == 0);
  const auto next_notice = [&] {
    std::string text(100, '\0');
    text.resize(static_cast<std::size_t>(
        std::max<ssize_t>(::recv(notices.get(), text.data(), text.size(), 0), 0)));
    return text;
  };
  const auto activated = [&](const char* options) {
    return std::make_unique<process>(
        std::vector<std::string>{
            "bash", "-c",
            fmt::format("LISTEN_PID=$$ exec \"$0\" --cores=1 {} 3<&{}", options, inherited.get()),
            WEFT_BUILD_DIR "/weft-httpd"},
        std::vector<std::string>{"LISTEN_FDS=1", "LISTEN_FDNAMES=web", "NOTIFY_SOCKET=" + name});
  };
  CHECK(activated("--bind systemd:other")
            ->wait()
            .says("no socket with the FileDescriptorName other"));
  CHECK(next_notice() == "STOPPING=1");

  std::unique_ptr<process> server = activated("");
  CHECK(next_notice() == "READY=1");
  {
    const steady_load load(held.local_address().to_string(), http::http2_available());
    for (const char* options : {"--bind systemd:web", "--backend epoll"}) {
      load.await_progress();
      CHECK(server->stop(SIGTERM).status == 0);
      CHECK(next_notice() == "STOPPING=1");
      server = activated(options);
      CHECK(next_notice() == "READY=1");
    }
    load.await_progress();
  }
  CHECK(check_findings() > 0);
}

TEST_CASE("a server that shares its port serves its backlog and its idle clients before it ends",
          "[net]") {
  on_main_variants([] {
    net::listener old = net::listen("127.0.0.1:0", {.reuse_port = true});
    const std::string address = old.local_address().to_string();
    std::vector<net::socket> waiting;
    while (waiting.size() < 5) waiting.push_back(connect_to(address));
    const net::listener successor = net::listen(address, {.reuse_port = true});
    auto server = spawn([&] {
      with_timeout(0s, [&] {
        http::serve(std::move(old), {.drain_timeout = 100s, .drain_grace = 50s},
                    [](auto& /*request*/, auto& reply) { reply.write("ok"); });
      });
    });
    for (net::socket& each : waiting) {
      sleep_for(200us).value();
      each.write_all("GET / HTTP/1.0\r\n\r\n").value();
      EXPECT(read_to_end(each).ends_with("ok"));
      each.close();
    }
    server.join();
    EXPECT_EQ(
        net::listener::bind(net::address::parse("unix:@a").value(), {.reuse_port = true}).error(),
        std::errc::operation_not_supported);
  });
}

}  // namespace
}  // namespace weft::test
