// One client that pipelines slow requests holds up neither other clients nor its own replies. The
// tests count requests, and measure no time.
#include <weft/net/http/server.hpp>
#include "support/sockets.hpp"
#include "support/variants.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

namespace weft::test {
namespace {

constexpr int pipelined = 12;

/// A server on one core. Each slow request notes how much its client has been sent by then, and the
/// third makes a new client connect and ask.
class busy_server {
 public:
  explicit busy_server(std::string quick_request) : quick_request_(std::move(quick_request)) {}

  void handle_slow() {
    const int begun = ++slow_begun_;
    if (begun == 3) {
      bystander_ = descriptor(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
      EXPECT_EQ(::connect(bystander_.get(), where_.native(), where_.native_size()), 0);
      ::send(bystander_.get(), quick_request_.data(), quick_request_.size(), 0);
    }
    if (bystander_ && readable_from(bystander_.get()) == 0) bystander_waited_for_ += 1;
    sent_before_.push_back(readable_from(pipeliner_.native_handle()));
    burn(20ms);
  }

  void expect_fairness(std::string_view slow_request, net::connection_handler handler) {
    net::listener door = net::listen(fmt::format("unix:@weft-pipelining-{}", ::getpid()));
    where_ = door.local_address();
    const auto server = spawn([&] { net::serve(std::move(door), {}, handler); });
    pipeliner_ = net::connect(where_).value();
    std::string requests;
    for (int count = 0; count < pipelined; ++count) requests += slow_request;
    pipeliner_.write_all(requests).value();
    poll_until([&] { return slow_begun_ == pipelined; });

    // It is one, unless the machine is so slow that accepting, reading and answering do not fit in
    // the time that the pipelining fiber gives way for. Each of them then waits for one more.
    EXPECT(bystander_waited_for_ >= 1 && bystander_waited_for_ <= 4);
    EXPECT(std::ranges::adjacent_find(sent_before_, std::greater_equal()) == sent_before_.end());
    bystander_.close();
    pipeliner_.close();
  }

 private:
  static int readable_from(int fd) {
    int bytes = 0;
    ::ioctl(fd, FIONREAD, &bytes);
    return bytes;
  }

  std::string quick_request_;
  net::address where_;
  net::socket pipeliner_;
  descriptor bystander_;
  int slow_begun_ = 0;
  int bystander_waited_for_ = 0;
  std::vector<int> sent_before_;
};

TEST_CASE("slow pipelined HTTP requests hold up others for about one request", "[net]") {
  for (const backend driver : backends()) {
    run({{.cores = 1, .backend = driver}}, [] {
      busy_server server("GET / HTTP/1.1\r\nHost: a\r\n\r\n");
      server.expect_fairness("GET /slow HTTP/1.1\r\nHost: a\r\n\r\n", [&](net::connection& client) {
        http::serve_connection(client, [&](http::request& request, http::response& /*reply*/) {
          if (request.path() == "/slow") server.handle_slow();
        });
      });
    });
  }
}

TEST_CASE("slow pipelined lines hold up others for about one request", "[net]") {
  for (const backend driver : backends()) {
    run({{.cores = 1, .backend = driver}}, [] {
      busy_server server("quick\n");
      server.expect_fairness("slow\n", [&](net::connection& client) {
        while (const auto line = client.read_line(10)) {
          if (*line == "slow") server.handle_slow();
          client.write("done\n");
        }
      });
    });
  }
}

}  // namespace
}  // namespace weft::test
