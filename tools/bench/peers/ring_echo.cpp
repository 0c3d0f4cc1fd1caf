// A TCP echo server that is one io_uring loop and nothing else: `ring-echo --port N`.
#include <fmt/format.h>
#include <liburing.h>

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <unistd.h>
#include <array>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <deque>
#include <stdexcept>
#include <string>
#include <system_error>
#include <vector>

namespace weft::bench {
namespace {

int listen_on_loopback(std::uint16_t port) {
  sockaddr_in local{};
  local.sin_family = AF_INET;
  local.sin_port = htons(port);
  local.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  const int on = 1;  // accepted sockets inherit TCP_NODELAY
  const int fd = ::socket(AF_INET, SOCK_STREAM, 0);
  if (fd < 0 || ::setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) != 0 ||
      ::bind(fd, reinterpret_cast<const sockaddr*>(&local), sizeof local) != 0 ||
      ::listen(fd, SOMAXCONN) != 0) {
    throw std::system_error(errno, std::system_category(), "cannot listen");
  }
  return fd;
}

/// Each descriptor has one request in flight, whose user data is the descriptor's number.
class echo_loop {
 public:
  explicit echo_loop(int listener) : listener_(listener) {
    constexpr unsigned flags =
        IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN | IORING_SETUP_SUBMIT_ALL;
    if (const int status = io_uring_queue_init(1024, &ring_, flags); status < 0) {
      throw std::system_error(-status, std::system_category(), "cannot set up a ring");
    }
    io_uring_register_ring_fd(&ring_);
  }

  [[noreturn]] void run() {
    accept();
    std::array<io_uring_cqe*, 256> done{};
    while (true) {
      io_uring_submit_and_wait(&ring_, 1);
      const unsigned count = io_uring_peek_batch_cqe(&ring_, done.data(), done.size());
      for (unsigned each = 0; each < count; ++each) {
        complete(static_cast<int>(done[each]->user_data), done[each]->res);
      }
      io_uring_cq_advance(&ring_, count);
    }
  }

 private:
  struct client {
    bool sending = false;
    std::array<char, 4096> buffer{};
  };

  void complete(int fd, int result) {
    if (fd == listener_) {
      if (result < 0) throw std::system_error(-result, std::system_category(), "cannot accept");
      while (std::ssize(clients_) <= result) clients_.emplace_back();
      receive(result);
      accept();
    } else if (result <= 0) {
      ::close(fd);
    } else if (client_at(fd).sending) {
      receive(fd);
    } else {
      send(fd, static_cast<std::size_t>(result));
    }
  }

  void accept() {
    submit(listener_, [&](io_uring_sqe* entry) {
      io_uring_prep_accept(entry, listener_, nullptr, nullptr, 0);
    });
  }

  void receive(int fd) {
    client& from = client_at(fd);
    from.sending = false;
    submit(fd, [&](io_uring_sqe* entry) {
      io_uring_prep_recv(entry, fd, from.buffer.data(), from.buffer.size(), 0);
      // Right after a reply, the socket is empty.
      entry->ioprio |= IORING_RECVSEND_POLL_FIRST;
    });
  }

  void send(int fd, std::size_t size) {
    client& to = client_at(fd);
    to.sending = true;
    submit(fd, [&](io_uring_sqe* entry) {
      io_uring_prep_send(entry, fd, to.buffer.data(), size, MSG_WAITALL | MSG_NOSIGNAL);
    });
  }

  /// One turn of the loop makes fewer requests than the queue holds.
  void submit(int fd, const auto& prepare) {
    io_uring_sqe* const entry = io_uring_get_sqe(&ring_);
    prepare(entry);
    entry->user_data = static_cast<unsigned>(fd);
  }

  client& client_at(int fd) { return clients_[static_cast<std::size_t>(fd)]; }

  io_uring ring_{};
  int listener_;
  std::deque<client> clients_;
};

}  // namespace
}  // namespace weft::bench

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  try {
    if (words.size() == 1 && words[0] == "--version") {
      fmt::print("liburing {}\n", WEFT_LIBURING_VERSION);
      return 0;
    }
    if (words.size() != 2 || words[0] != "--port") {
      throw std::invalid_argument("expected --port N, or --version");
    }
    const auto port = static_cast<std::uint16_t>(std::stoul(words[1]));
    weft::bench::echo_loop(weft::bench::listen_on_loopback(port)).run();
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
  }
}
