#include "load_client.hpp"

#include <weft/core/result.hpp>
#include "common/interruption.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <array>
#include <cerrno>
#include <span>
#include <stdexcept>

namespace weft::bench {
namespace {

void require_call(bool succeeded, const char* what) {
  if (!succeeded) throw std::system_error(last_os_error(), what);
}

sockaddr_in loopback_address(std::uint16_t port) noexcept {
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_port = htons(port);
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  return address;
}

descriptor tcp_socket() {
  descriptor made(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const int on = 1;
  require_call(made && ::setsockopt(made.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) == 0,
               "cannot make a socket");
  return made;
}

}  // namespace

std::uint16_t free_loopback_port() {
  const descriptor probe = tcp_socket();
  sockaddr_in local = loopback_address(0);
  auto* const native = reinterpret_cast<sockaddr*>(&local);
  socklen_t size = sizeof local;
  require_call(
      ::bind(probe.get(), native, size) == 0 && ::getsockname(probe.get(), native, &size) == 0,
      "cannot find a free port");
  return ntohs(local.sin_port);
}

descriptor connect_to_loopback(std::uint16_t port) {
  descriptor made = tcp_socket();
  const sockaddr_in peer = loopback_address(port);
  if (::connect(made.get(), reinterpret_cast<const sockaddr*>(&peer), sizeof peer) != 0) return {};
  return made;
}

load_client::load_client(std::uint16_t port, unsigned connections, const traffic& kind)
    : traffic_(kind),
      port_(port),
      poller_(::epoll_create1(EPOLL_CLOEXEC)),
      links_(connections),
      buffer_(std::size_t{64} << 10) {
  require_call(static_cast<bool>(poller_), "cannot make an epoll set");
  for (link& each : links_) connect(each);
}

void load_client::connect(link& anew) {
  const linger reset{.l_onoff = 1, .l_linger = 0};  // or the ports would run out, in TIME_WAIT
  if (anew.socket) ::setsockopt(anew.socket.get(), SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
  anew.socket = connect_to_loopback(port_);
  if (!anew.socket) throw std::runtime_error("the server refused a connection");
  if (traffic_.tls) anew.tls.emplace(*traffic_.tls);
  // One read takes all that has arrived, so edges are enough.
  epoll_event interest{.events = EPOLLIN | EPOLLET,
                       .data = {.u32 = static_cast<std::uint32_t>(&anew - links_.data())}};
  require_call(::epoll_ctl(poller_.get(), EPOLL_CTL_ADD, anew.socket.get(), &interest) == 0,
               "cannot watch a socket");
}

void load_client::prepare() {
  std::size_t sent = 0;
  exchange(
      [&] { return sent < traffic_.preparation.size() ? &traffic_.preparation[sent++] : nullptr; });
}

std::uint64_t load_client::run_for(duration length) {
  const time_point end = deadline_after(length);
  std::uint64_t sent = 0;
  exchange([&] {
    const bool go_on = sent == 0 || now() < end;
    return go_on ? &traffic_.batches[sent++ % traffic_.batches.size()] : nullptr;
  });
  return sent * traffic_.depth;
}

void load_client::exchange(const batch_source& next) {
  constexpr int patience_ms = 10'000;
  std::size_t busy = 0;
  for (link& each : links_) {
    if (send_batch(each, next())) ++busy;
  }
  std::array<epoll_event, 128> events{};
  while (busy > 0) {
    tools::throw_if_interrupted();
    const int count = ::epoll_wait(poller_.get(), events.data(), events.size(), patience_ms);
    if (count < 0 && errno == EINTR) continue;
    require_call(count >= 0, "cannot wait for replies");
    if (count == 0) throw std::runtime_error("the server stopped answering");
    for (const epoll_event& event : std::span(events).first(static_cast<std::size_t>(count))) {
      link& ready = links_[event.data.u32];
      const bool was_busy = ready.awaited > 0;
      receive_replies(ready);
      if (was_busy && ready.awaited == 0 && !send_batch(ready, next())) --busy;
    }
  }
}

bool load_client::send_batch(link& to, const std::string* batch) {
  if (batch == nullptr) return false;
  if (traffic_.reconnects) connect(to);
  std::string wire;
  if (to.tls) to.tls->encrypt(*batch, wire);
  send_whole(to, to.tls ? wire : *batch);
  to.awaited = traffic_.depth;
  return true;
}

void load_client::send_whole(const link& to, std::string_view bytes) {
  require_call(
      ::send(to.socket.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL) == std::ssize(bytes),
      "cannot send a request");
}

void load_client::receive_replies(link& from) {
  const ssize_t size = ::recv(from.socket.get(), buffer_.data(), buffer_.size(), MSG_DONTWAIT);
  if (size < 0 && errno == EAGAIN) return;
  require_call(size >= 0, "cannot read a reply");
  if (size == 0) throw std::runtime_error("the server closed a connection");
  const std::string_view received(buffer_.data(), static_cast<std::size_t>(size));
  if (std::string wire; from.tls) {
    if (!from.tls->decrypt(received, from.input, wire))
      throw std::runtime_error("the server closed a connection");
    if (!wire.empty()) send_whole(from, wire);
  } else {
    from.input += received;
  }
  std::string_view rest = from.input;
  while (!rest.empty()) {
    if (from.awaited == 0) throw std::runtime_error("the server sent more than was asked for");
    const std::size_t reply = traffic_.reply_size(rest);
    if (reply == 0) break;
    rest.remove_prefix(reply);
    --from.awaited;
  }
  from.input.erase(0, from.input.size() - rest.size());
}

}  // namespace weft::bench
