#include "reactor/src/sim/network/simulated_network.hpp"

#include "reactor/src/sim/network/datagrams.hpp"
#include "reactor/src/sim/network/simulated_stream.hpp"

#include <fmt/core.h>

#include <poll.h>
#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstring>

namespace weft::detail {
namespace {

constexpr std::uint16_t first_free_port = 32'768;
constexpr std::uint16_t free_ports = 28'232;

/// Numbers are not used again for long, so a socket that outlives its simulation is not taken for
/// one of the next.
int new_descriptor() noexcept {
  static std::atomic<unsigned> count{0};
  return first_simulated_descriptor | static_cast<int>(count++ % first_simulated_descriptor);
}

std::uint16_t next_port(network_host& host) noexcept {
  host.last_port = static_cast<std::uint16_t>((host.last_port + 1) % free_ports);
  return static_cast<std::uint16_t>(first_free_port + host.last_port);
}

bool is_taken(const simulated_socket& socket, const endpoint& wanted) {
  return std::ranges::any_of(socket.host->bound, [&](const simulated_socket* other) {
    const bool shares = socket.option(SOL_SOCKET, SO_REUSEPORT) != 0 &&
                        other->option(SOL_SOCKET, SO_REUSEPORT) != 0;
    const endpoint held = other->local.value_or(endpoint());
    return (other->type == socket.type || socket.family == AF_UNIX) && !shares &&
           (held.covers(wanted) || wanted.covers(held));
  });
}

bool lacks_file(const network_host& host, const endpoint& target) {
  return target.version == AF_UNIX && !target.unix_name.starts_with('\0') &&
         !host.socket_files.contains(target.unix_name);
}

void stamp(msghdr& message, time_point arrived) noexcept {
  cmsghdr* const header = CMSG_FIRSTHDR(&message);
  if (header == nullptr || message.msg_controllen < CMSG_SPACE(sizeof(timespec))) return;
  header->cmsg_len = CMSG_LEN(sizeof(timespec));
  header->cmsg_level = SOL_SOCKET;
  header->cmsg_type = SCM_TIMESTAMPNS;
  const timespec time = to_timespec(arrived.time_since_epoch());
  std::memcpy(CMSG_DATA(header), &time, sizeof time);
}

const char* purpose_of(const io_request& request, const simulated_socket& socket) noexcept {
  if (request.kind == io_kind::accept) return "to accept";
  if (request.events == POLLRDHUP) return "for the peer to leave";
  if (request.events == POLLIN) return "to receive";
  return socket.stream && !socket.stream->has_peer(socket.side) ? "to connect" : "to send";
}

}  // namespace

simulated_network::simulated_network(wires& between, std::function<socket_user&()> user,
                                     void (*charge)(bool))
    : wires_(between), user_(std::move(user)), charge_(charge) {
  simulate_with(this);
}

simulated_network::~simulated_network() {
  simulate_with(nullptr);
}

int simulated_network::with_socket(int fd, const auto& work) noexcept {
  const auto found = sockets_.find(fd);
  if (found == sockets_.end()) return -EBADF;
  if (found->second.is_severed) return -ESHUTDOWN;
  return work(found->second);
}

int simulated_network::add(simulated_socket made) {
  const int fd = new_descriptor();
  simulated_socket& added = sockets_[fd] = std::move(made);
  if (added.stream) added.stream->attach(added);
  return fd;
}

int simulated_network::open(int family, int type) noexcept {
  charge_(false);
  const socket_user& user = user_();
  if (user.is_dead) return -ESHUTDOWN;
  if (family != AF_INET && family != AF_INET6 && family != AF_UNIX) return -EAFNOSUPPORT;
  return add({.host = user.host, .owner = &user, .family = family, .type = type});
}

void simulated_network::release(simulated_socket& socket) {
  std::erase(socket.host->bound, &socket);
  const bool tells_peers = socket.host->has_power;
  for (const auto& waiting : std::exchange(socket.backlog, {})) {
    if (tells_peers) waiting->close(1, true);
  }
  if (const auto stream = std::exchange(socket.stream, nullptr)) {
    tells_peers ? stream->close(socket.side, socket.option(SOL_SOCKET, SO_LINGER) != 0)
                : stream->forget(socket.side);
  }
}

void simulated_network::close(int fd) noexcept {
  const auto found = sockets_.find(fd);
  if (found == sockets_.end()) return;
  charge_(false);
  release(found->second);
  found->second.is_severed = true;  // This ends a `wait_readable` on its number.
  found->second.notify();
  sockets_.erase(found);
}

void simulated_network::sever(socket_user& killed) noexcept {
  killed.is_dead = true;
  for (auto& [fd, socket] : sockets_) {
    if (socket.owner != &killed || std::exchange(socket.is_severed, true)) continue;
    release(socket);
    socket.notify();
  }
}

int simulated_network::bind(simulated_socket& socket, endpoint wanted) {
  if (socket.local) return -EINVAL;
  if (wanted.host == endpoint::outside || (wanted.host >= 0 && wanted.host != socket.host->number))
    return -EADDRNOTAVAIL;
  const bool picks = wanted.version != AF_UNIX && wanted.port == 0;
  for (unsigned tries = 0; picks && tries < free_ports && (tries == 0 || is_taken(socket, wanted));
       ++tries) {
    wanted.port = next_port(*socket.host);
  }
  if (is_taken(socket, wanted)) return -EADDRINUSE;
  if (wanted.version == AF_UNIX) socket.host->socket_files.insert(wanted.unix_name);
  socket.local = std::move(wanted);
  socket.host->bound.push_back(&socket);
  if (socket.type == SOCK_DGRAM && !picks) user_().has_begun_to_listen();
  return 0;
}

int simulated_network::bind(int fd, const sockaddr* local, socklen_t size) noexcept {
  return with_socket(fd, [&](simulated_socket& socket) {
    const auto wanted = endpoint::from_native(local, size);
    return wanted && local->sa_family == socket.family ? bind(socket, *wanted) : -EINVAL;
  });
}

int simulated_network::listen(int fd) noexcept {
  return with_socket(fd, [&](simulated_socket& socket) {
    if (!socket.local || socket.stream || socket.type != SOCK_STREAM) return -EINVAL;
    socket.is_listening = true;
    user_().has_begun_to_listen();
    return 0;
  });
}

int simulated_network::connect(int fd, const sockaddr* peer, socklen_t size) noexcept {
  charge_(true);
  return with_socket(fd, [&](simulated_socket& socket) {
    auto target = endpoint::from_native(peer, size);
    if (!target || socket.is_listening || socket.type != SOCK_STREAM) return -EINVAL;
    if (socket.stream) return -EISCONN;
    network_host* const server = wires_.reached(*socket.host, target->host);
    if (server == nullptr) return -ENETUNREACH;
    if (target->host == endpoint::any) target->host = endpoint::loopback;
    if (!socket.local && target->version != AF_UNIX) {
      const int own = target->host == endpoint::loopback ? target->host : socket.host->number;
      std::uint16_t port = next_port(*socket.host);
      if (port == target->port) port = next_port(*socket.host);
      socket.local = {target->version, own, port};
    }
    socket.stream = std::make_shared<simulated_stream>(wires_, socket, *server, *target);
    const int outcome = socket.stream->open();
    if (outcome != 0 && outcome != -EINPROGRESS) socket.stream = nullptr;
    return outcome == -ECONNREFUSED && lacks_file(*socket.host, *target) ? -ENOENT : outcome;
  });
}

int simulated_network::shutdown_write(int fd) noexcept {
  charge_(false);
  return with_socket(fd, [](simulated_socket& socket) {
    return socket.stream ? socket.stream->shutdown_write(socket.side) : -ENOTCONN;
  });
}

int simulated_network::accept(simulated_socket& listener) {
  if (!listener.is_listening) return -EINVAL;
  if (listener.backlog.empty()) return -EAGAIN;
  const std::shared_ptr<simulated_stream> first = std::move(listener.backlog.front());
  listener.backlog.pop_front();
  return add({.host = listener.host,
              .owner = listener.owner,
              .family = listener.family,
              .local = first->address_of(1),
              .options = listener.options,
              .stream = first,
              .side = 1});
}

int simulated_network::receive(simulated_socket& socket, msghdr& message) {
  if (socket.type == SOCK_DGRAM) return receive_datagram(socket, message);
  if (!socket.stream) return -ENOTCONN;
  const int count = socket.stream->receive(
      socket.side, {static_cast<char*>(message.msg_iov->iov_base), message.msg_iov->iov_len});
  if (count > 0) stamp(message, socket.stream->last_arrival(socket.side));
  return count;
}

int simulated_network::send(simulated_socket& socket, const msghdr& message) {
  std::string_view bytes(static_cast<const char*>(message.msg_iov->iov_base),
                         message.msg_iov->iov_len);
  std::string joined;
  if (message.msg_iovlen > 1) {
    for (const iovec& piece : std::span(message.msg_iov, message.msg_iovlen)) {
      joined.append(static_cast<const char*>(piece.iov_base),
                    std::min(piece.iov_len, wires_.options.buffer_bytes - joined.size()));
    }
    bytes = joined;
  }
  if (socket.type == SOCK_STREAM)
    return socket.stream ? socket.stream->send(socket.side, bytes) : -EPIPE;

  const auto target =
      endpoint::from_native(static_cast<const sockaddr*>(message.msg_name), message.msg_namelen);
  if (!target) return -EINVAL;
  if (target->version != socket.family && (socket.family != AF_INET6 || target->version != AF_INET))
    return -EAFNOSUPPORT;
  const int outcome = send_datagram(wires_, socket, *target, std::string(bytes));
  return outcome == -ECONNREFUSED && lacks_file(*socket.host, *target) ? -ENOENT : outcome;
}

int simulated_network::carry_out(const io_request& request, duration lag) noexcept {
  wires_.sender_lag = lag;
  const int outcome = with_socket(request.fd, [&](simulated_socket& socket) {
    iovec piece{request.data, request.size};
    msghdr plain{};
    plain.msg_iov = &piece;
    plain.msg_iovlen = 1;
    switch (request.kind) {
      case io_kind::poll: {
        const unsigned present = socket.events() & (request.events | POLLERR | POLLHUP);
        return present != 0 ? static_cast<int>(present) : -EAGAIN;
      }
      case io_kind::accept:
        return accept(socket);
      case io_kind::receive:
        return receive(socket, plain);
      case io_kind::receive_message:
        return receive(socket, *static_cast<msghdr*>(request.data));
      case io_kind::send:
        return send(socket, plain);
      case io_kind::send_message:
        return send(socket, *static_cast<const msghdr*>(request.data));
      default:
        return -EINVAL;
    }
  });
  wires_.sender_lag = {};
  return outcome;
}

int simulated_network::attempt(const io_request& request) noexcept {
  const int outcome = carry_out(request, {});
  charge_(outcome >= 0 && request.kind != io_kind::poll);
  return outcome;
}

void simulated_network::watch(io_request& request, socket_watcher& watcher) noexcept {
  sockets_[request.fd].watches.push_back({&request, &watcher});
}

bool simulated_network::stop_watching(const io_request& request) noexcept {
  const auto found = sockets_.find(request.fd);
  return found != sockets_.end() && std::erase_if(found->second.watches, [&](const auto& each) {
                                      return each.request == &request;
                                    }) > 0;
}

int simulated_network::bytes_in(int fd, queue which) noexcept {
  return with_socket(fd, [which](const simulated_socket& socket) {
    if (!socket.stream) return -EINVAL;
    return static_cast<int>(which == queue::unread ? socket.stream->unread(socket.side)
                                                   : socket.stream->unacknowledged(socket.side));
  });
}

int simulated_network::address_of(int fd, bool of_peer, sockaddr_storage& into) noexcept {
  return with_socket(fd, [&](const simulated_socket& socket) {
    if (of_peer && !(socket.stream && socket.stream->has_peer(socket.side))) return -ENOTCONN;
    const endpoint found = of_peer ? socket.stream->address_of(1 - socket.side)
                                   : socket.local.value_or(endpoint{socket.family});
    return static_cast<int>(found.to_native(socket.family, into));
  });
}

int simulated_network::set_option(int fd, int level, int name,
                                  std::span<const std::byte> value) noexcept {
  return with_socket(fd, [&](simulated_socket& socket) {
    if (value.size() < sizeof(int)) return -EINVAL;
    // For SO_LINGER, that is whether it is on.
    std::memcpy(&socket.options[{level, name}], value.data(), sizeof(int));
    return 0;
  });
}

int simulated_network::get_option(int fd, int level, int name, int& value) noexcept {
  return with_socket(fd, [&](simulated_socket& socket) {
    value = socket.option(level, name);
    if (level != SOL_SOCKET) return 0;
    if (name == SO_TYPE) value = socket.type;
    if (name == SO_DOMAIN) value = socket.family;
    if (name == SO_ACCEPTCONN) value = socket.is_listening ? 1 : 0;
    if (name == SO_ERROR && socket.stream) value = socket.stream->take_error(socket.side);
    if (name == SO_SNDBUF || name == SO_RCVBUF)
      value = static_cast<int>(wires_.options.buffer_bytes);
    return 0;
  });
}

std::string simulated_network::describe_waits() const {
  std::string text;
  for (const auto& [fd, socket] : sockets_) {
    for (const auto& [request, watcher] : socket.watches) {
      const char* const protocol = socket.family == AF_UNIX    ? "socket"
                                   : socket.type == SOCK_DGRAM ? "UDP"
                                                               : "TCP";
      text += fmt::format("  {}: {} waits {} on {} {}", socket.host->name,
                          request->waiter.fiber->label(), purpose_of(*request, socket), protocol,
                          socket.local.value_or(endpoint{socket.family}).to_string());
      if (socket.stream) {
        const unsigned other = 1 - socket.side;
        const network_host& peer = socket.stream->host_of(other);
        text += fmt::format(", whose peer is {} on {}{}; {} byte(s) are unread here, and {} there",
                            socket.stream->address_of(other).to_string(), peer.name,
                            !peer.has_power                      ? ", which is stopped"
                            : socket.stream->is_forgotten(other) ? ", which has been restarted"
                            : wires_.joins(*socket.host, peer)   ? ""
                                                                 : ", over a link that is cut",
                            socket.stream->unread(socket.side), socket.stream->unread(other));
      }
      text += '\n';
    }
  }
  return text;
}

}  // namespace weft::detail
