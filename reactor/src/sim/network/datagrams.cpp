#include "reactor/src/sim/network/datagrams.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>

namespace weft::detail {
namespace {

constexpr std::size_t largest_udp = 65'507;

/// What a datagram takes of its receiver's buffer, beyond its bytes.
constexpr std::size_t datagram_overhead = 512;

int deliver(wires& between, const network_host& host, const endpoint& target,
            simulated_socket::datagram arrived) {
  simulated_socket* const socket = simulated_socket::bound_for(between, host, SOCK_DGRAM, target);
  if (socket == nullptr) return -ECONNREFUSED;
  if (socket->datagram_bytes >= between.options.buffer_bytes) return -EAGAIN;
  socket->datagram_bytes += arrived.bytes.size() + datagram_overhead;
  socket->datagrams.push_back(std::move(arrived));
  socket->notify();
  return 0;
}

}  // namespace

int send_datagram(wires& between, const simulated_socket& from, endpoint target,
                  std::string bytes) {
  const auto size = static_cast<int>(bytes.size());
  endpoint sender = from.local.value_or(endpoint{AF_UNIX});
  if (target.version == AF_UNIX) {
    const int outcome = deliver(between, *from.host, target, {std::move(bytes), std::move(sender)});
    return outcome < 0 ? outcome : size;
  }
  if (bytes.size() > largest_udp) return -EMSGSIZE;
  const network_host* const host = between.reached(*from.host, target.host);
  if (host == nullptr) return -ENETUNREACH;
  if (sender.host == endpoint::loopback && host != from.host) return -EINVAL;
  if (target.host == endpoint::any) target.host = endpoint::loopback;
  if (sender.host == endpoint::any)
    sender.host = target.host == endpoint::loopback ? target.host : from.host->number;
  sender.version = target.version;

  // UDP tells nobody of a datagram that finds no socket or no room.
  if (host == from.host) {
    deliver(between, *host, target, {std::move(bytes), std::move(sender)});
  } else if (!between.happens(between.options.loss_chance)) {
    between.at(between.next_arrival(),
               [&between, source = from.host, host, target, sender, bytes = std::move(bytes)] {
                 if (between.joins(*source, *host))
                   deliver(between, *host, target, {bytes, sender});
               });
  }
  return size;
}

int receive_datagram(simulated_socket& socket, msghdr& message) {
  if (socket.datagrams.empty()) return -EAGAIN;
  const simulated_socket::datagram first = std::move(socket.datagrams.front());
  socket.datagrams.pop_front();
  socket.datagram_bytes -= first.bytes.size() + datagram_overhead;

  const std::size_t count =
      first.bytes.copy(static_cast<char*>(message.msg_iov->iov_base), message.msg_iov->iov_len);
  message.msg_flags = count < first.bytes.size() ? MSG_TRUNC : 0;
  if (message.msg_name != nullptr) {
    sockaddr_storage sender{};
    message.msg_namelen =
        std::min(message.msg_namelen, first.sender.to_native(socket.family, sender));
    std::memcpy(message.msg_name, &sender, message.msg_namelen);
  }
  return static_cast<int>(count);
}

}  // namespace weft::detail
