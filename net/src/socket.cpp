#include <weft/net/socket.hpp>

#include <weft/core/cancellation.hpp>
#include <weft/reactor/detail/io_request.hpp>

#include <fmt/core.h>

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <limits>
#include <system_error>

namespace weft::net {
namespace {

using weft::detail::io_kind;
using weft::detail::io_request;
using weft::detail::stop_level;

bool enable(const descriptor& fd, int level, int option) noexcept {
  const int on = 1;
  return ::setsockopt(fd.get(), level, option, &on, sizeof on) == 0;
}

/// Accepted sockets inherit TCP_NODELAY from their listener.
result<descriptor> open_stream(const address& kind) noexcept {
  descriptor fd(::socket(kind.family(), SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!fd || !enable(fd, IPPROTO_TCP, TCP_NODELAY)) return last_os_error();
  return fd;
}

result<address> ask_address(const descriptor& fd, decltype(::getsockname)& ask) noexcept {
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;
  auto* native = reinterpret_cast<sockaddr*>(&storage);
  if (ask(fd.get(), native, &size) != 0) return last_os_error();
  return address(native, size);
}

/// Failures of the connection that was to be accepted, not of the listener.
bool concerns_one_connection(std::error_code error) noexcept {
  switch (error.value()) {
    case ECONNABORTED:
    case EHOSTDOWN:
    case EHOSTUNREACH:
    case ENETDOWN:
    case ENETUNREACH:
    case ENONET:
    case ENOPROTOOPT:
    case EPROTO:
      return true;
    default:
      return false;
  }
}

}  // namespace

result<std::size_t> socket::read_some(std::span<char> buffer) noexcept {
  return receive(buffer, {});
}

result<std::size_t> socket::receive(std::span<char> buffer, read_hints hints) noexcept {
  if (buffer.empty()) return 0U;
  io_request request(io_kind::receive, fd_.get());
  request.events = POLLIN;
  request.expect_wait = hints.expect_wait;
  request.data = buffer.data();
  request.size = buffer.size();
  auto count = perform(request, hints.ends_on_drain ? stop_level::drain : stop_level::cancel);

  if (!count && hints.ends_on_drain && count.error() == std::errc::operation_canceled &&
      check_cancelled()) {
    // Only a drain. A request that has arrived is still served.
    const ssize_t arrived = ::recv(fd_.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
    count = arrived > 0 ? static_cast<std::size_t>(arrived) : 0;
  }
  if (count && *count == 0) return errc::end_of_stream;
  return count;
}

result<std::size_t> socket::write_some(std::string_view bytes) noexcept {
  if (bytes.empty()) return 0U;
  io_request request(io_kind::send, fd_.get());
  request.events = POLLOUT;
  request.data = const_cast<char*>(bytes.data());
  request.size = bytes.size();
  return perform(request);
}

result<void> socket::write_all(std::string_view bytes) noexcept {
  while (!bytes.empty()) {
    const auto sent = write_some(bytes);
    if (!sent) return sent.error();
    bytes.remove_prefix(*sent);
  }
  return {};
}

result<void> socket::shutdown_write() noexcept {
  if (::shutdown(fd_.get(), SHUT_WR) != 0) return last_os_error();
  return {};
}

result<address> socket::local_address() const noexcept {
  return ask_address(fd_, ::getsockname);
}

result<address> socket::peer_address() const noexcept {
  return ask_address(fd_, ::getpeername);
}

result<socket> connect(const address& peer) noexcept {
  if (const auto allowed = check_cancelled(); !allowed) return allowed.error();
  auto fd = open_stream(peer);
  if (!fd) return fd.error();
  if (::connect(fd->get(), peer.native(), peer.native_size()) != 0) {
    if (const auto error = last_os_error(); error.value() != EINPROGRESS) return error;
    io_request writable(io_kind::poll, fd->get());
    writable.events = POLLOUT;
    if (const auto ready = perform(writable); !ready) return ready.error();

    int failure = 0;
    socklen_t size = sizeof failure;
    if (::getsockopt(fd->get(), SOL_SOCKET, SO_ERROR, &failure, &size) != 0) return last_os_error();
    if (failure != 0) return std::error_code(failure, std::system_category());
  }
  return socket(std::move(*fd));
}

result<listener> listener::bind(const address& local) noexcept {
  auto fd = open_stream(local);
  if (!fd) return fd.error();
  constexpr int longest_backlog = std::numeric_limits<int>::max();  // net.core.somaxconn caps it
  if (!enable(*fd, SOL_SOCKET, SO_REUSEADDR) ||
      ::bind(fd->get(), local.native(), local.native_size()) != 0 ||
      ::listen(fd->get(), longest_backlog) != 0) {
    return last_os_error();
  }
  socket bound(std::move(*fd));
  const auto actual = bound.local_address();
  if (!actual) return actual.error();
  return listener(std::move(bound), *actual);
}

result<socket> listener::accept() noexcept {
  for (;;) {
    io_request request(io_kind::accept, socket_.native_handle());
    request.events = POLLIN;
    const auto number = perform(request);
    if (number) return socket(descriptor(static_cast<int>(*number)));
    if (!concerns_one_connection(number.error())) return number.error();
  }
}

listener listen(std::string_view local) {
  const auto parsed = address::parse(local);
  if (!parsed) {
    throw std::system_error(
        parsed.error(),
        fmt::format(R"(cannot listen on "{}", which is not like 127.0.0.1:80 or [::1]:80)", local));
  }
  auto bound = listener::bind(*parsed);
  if (!bound) throw std::system_error(bound.error(), fmt::format("cannot listen on {}", local));
  return std::move(*bound);
}

}  // namespace weft::net
