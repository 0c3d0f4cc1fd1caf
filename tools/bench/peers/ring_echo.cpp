// A TCP echo server that is one io_uring loop and nothing else: `ring-echo --port N`. With
// `--with FEATURE` it also uses one of the ring's extras. With `--with http-reply` it answers
// whatever it receives with the bytes that weft-httpd sends for `GET /`.
#include <fmt/format.h>
#include <liburing.h>

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <unistd.h>
#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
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

enum class feature {
  nothing,
  provided_buffers,
  multishot_receive,
  registered_files,
  zero_copy,
  multishot_accept,
  http_reply
};

feature feature_named(const std::string& name) {
  constexpr std::array names{"nothing",          "provided-buffers", "multishot-receive",
                             "registered-files", "zero-copy",        "multishot-accept",
                             "http-reply"};
  const auto* const found = std::ranges::find(names, name);
  if (found == names.end()) throw std::invalid_argument("there is no such feature");
  return static_cast<feature>(found - names.begin());
}

constexpr std::string_view http_reply =
    "HTTP/1.1 200 OK\r\nDate: Thu, 01 Jan 1970 00:00:00 GMT\r\n"
    "Content-Type: text/plain; charset=utf-8\r\nContent-Length: 2\r\n\r\nok";

int checked(int status, const char* what) {
  if (status < 0) throw std::system_error(-status, std::system_category(), what);
  return status;
}

/// Each connection has one message in hand, in the buffer of its own number or in a provided one.
class echo_loop {
 public:
  echo_loop(int listener, feature extra) : listener_(listener), extra_(extra) {
    constexpr unsigned flags =
        IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN | IORING_SETUP_SUBMIT_ALL;
    checked(io_uring_queue_init(most_clients, &ring_, flags), "cannot set up a ring");
    io_uring_register_ring_fd(&ring_);
    if (extra == feature::registered_files) {
      checked(io_uring_register_files_sparse(&ring_, most_clients), "cannot register files");
    }
    if (!selects_buffers()) return;
    io_uring_buf_reg offer{};
    offer.ring_addr = reinterpret_cast<std::uintptr_t>(offered_->entries.data());
    offer.ring_entries = provided;
    checked(io_uring_register_buf_ring(&ring_, &offer, 0), "cannot provide buffers");
    for (std::uint16_t index = 0; index < provided; ++index) provide(index);
  }

  [[noreturn]] void run() {
    accept();
    std::array<io_uring_cqe*, 256> done{};
    while (true) {
      io_uring_submit_and_wait(&ring_, 1);
      const unsigned count = io_uring_peek_batch_cqe(&ring_, done.data(), done.size());
      for (unsigned each = 0; each < count; ++each) complete(*done[each]);
      io_uring_cq_advance(&ring_, count);
    }
  }

 private:
  static constexpr int most_clients = 1024;
  static constexpr std::uint16_t provided = 256;
  using buffer = std::array<char, 4096>;

  /// A request's user data.
  struct step {
    enum : std::uint16_t { accepting, receiving, sending } kind;
    std::uint16_t buffer;
    int fd;
  };

  struct alignas(4096) buffer_ring {
    std::array<io_uring_buf, provided> entries;
  };

  [[nodiscard]] bool selects_buffers() const {
    return extra_ == feature::provided_buffers || extra_ == feature::multishot_receive;
  }

  void complete(const io_uring_cqe& done) {
    const auto [kind, used, fd] = std::bit_cast<step>(done.user_data);
    const bool more = (done.flags & IORING_CQE_F_MORE) != 0;
    if (kind == step::accepting) {
      if (checked(done.res, "cannot accept") >= most_clients)
        throw std::runtime_error("too many clients");
      receive(done.res);
      if (!more) accept();
    } else if (kind == step::sending) {
      if (more) return;  // a zero-copy send still has the buffer
      if (selects_buffers()) provide(used);
      if (extra_ != feature::multishot_receive) receive(fd);
    } else if (done.res > 0) {
      const unsigned filled = selects_buffers() ? done.flags >> IORING_CQE_BUFFER_SHIFT : used;
      send(fd, static_cast<std::uint16_t>(filled), static_cast<std::size_t>(done.res));
      if (extra_ == feature::multishot_receive && !more) receive(fd);
    } else if (extra_ != feature::registered_files) {
      ::close(fd);
    }
  }

  /// By hand, since in C++ some versions of the kernel's header misplace the entries.
  void provide(std::uint16_t index) {
    io_uring_buf& entry = offered_->entries[offered_count_++ % provided];
    entry.addr = reinterpret_cast<std::uintptr_t>(buffers_[index].data());
    entry.len = sizeof(buffer);
    entry.bid = index;
    __atomic_store_n(&offered_->entries[0].resv, offered_count_, __ATOMIC_RELEASE);
  }

  void accept() {
    submit({step::accepting, 0, listener_}, [&](io_uring_sqe* entry) {
      io_uring_prep_accept(entry, listener_, nullptr, nullptr, 0);
      if (extra_ == feature::multishot_accept) entry->ioprio |= IORING_ACCEPT_MULTISHOT;
      if (extra_ == feature::registered_files) entry->file_index = IORING_FILE_INDEX_ALLOC;
    });
  }

  void receive(int fd) {
    const auto own = static_cast<std::uint16_t>(fd);
    submit({step::receiving, own, fd}, [&](io_uring_sqe* entry) {
      if (selects_buffers()) {
        io_uring_prep_recv(entry, fd, nullptr, 0, 0);
        entry->flags |= IOSQE_BUFFER_SELECT;
        entry->buf_group = 0;
      } else {
        io_uring_prep_recv(entry, fd, buffers_[own].data(), sizeof(buffer), 0);
      }
      // Right after a reply, the socket is empty.
      entry->ioprio |= IORING_RECVSEND_POLL_FIRST;
      if (extra_ == feature::multishot_receive) entry->ioprio |= IORING_RECV_MULTISHOT;
    });
  }

  void send(int fd, std::uint16_t from, std::size_t size) {
    submit({step::sending, from, fd}, [&](io_uring_sqe* entry) {
      const std::string_view bytes = extra_ == feature::http_reply
                                         ? http_reply
                                         : std::string_view(buffers_[from].data(), size);
      io_uring_prep_send(entry, fd, bytes.data(), bytes.size(), MSG_WAITALL | MSG_NOSIGNAL);
      if (extra_ == feature::zero_copy) entry->opcode = IORING_OP_SEND_ZC;
    });
  }

  /// One turn of the loop makes fewer requests than the queue holds.
  void submit(step about, const auto& prepare) {
    io_uring_sqe* const entry = io_uring_get_sqe(&ring_);
    prepare(entry);
    if (extra_ == feature::registered_files && about.kind != step::accepting)
      entry->flags |= IOSQE_FIXED_FILE;
    entry->user_data = std::bit_cast<std::uint64_t>(about);
  }

  io_uring ring_{};
  int listener_;
  feature extra_;
  std::vector<buffer> buffers_ = std::vector<buffer>(most_clients);
  std::unique_ptr<buffer_ring> offered_ = std::make_unique<buffer_ring>();
  std::uint16_t offered_count_ = 0;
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
    const bool with_feature = words.size() == 4 && words[2] == "--with";
    if ((words.size() != 2 && !with_feature) || words[0] != "--port") {
      throw std::invalid_argument("expected --port N [--with FEATURE], or --version");
    }
    const auto port = static_cast<std::uint16_t>(std::stoul(words[1]));
    weft::bench::echo_loop(weft::bench::listen_on_loopback(port),
                           weft::bench::feature_named(with_feature ? words[3] : "nothing"))
        .run();
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
  }
}
