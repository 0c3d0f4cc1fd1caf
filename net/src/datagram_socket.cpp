#include <weft/net/datagram_socket.hpp>

#include <weft/core/detail/require.hpp>
#include <weft/core/this_fiber.hpp>
#include "net/src/binding.hpp"
#include "reactor/src/observe/service_state.hpp"

#include <poll.h>

namespace weft::net {
namespace {

using weft::detail::io_kind;
using weft::detail::io_request;

msghdr message_of(iovec& bytes, void* peer, socklen_t peer_size) noexcept {
  msghdr message{};
  message.msg_name = peer;
  message.msg_namelen = peer_size;
  message.msg_iov = &bytes;
  message.msg_iovlen = 1;
  return message;
}

}  // namespace

result<datagram_socket> datagram_socket::bind(const address& local) noexcept {
  auto fd = open(local, SOCK_DGRAM);
  if (!fd) return fd.error();
  if (const auto bound = detail::bind_to(*fd, local); !bound) return bound.error();
  return datagram_socket(std::move(*fd), local.family() == AF_UNIX || local.port() != 0);
}

result<datagram_socket> datagram_socket::adopt(descriptor&& fd) noexcept {
  if (const auto prepared = prepare_adoption(fd, SOCK_DGRAM); !prepared) return prepared.error();
  return datagram_socket(std::move(fd), true);
}

result<void> datagram_socket::send_to(std::string_view bytes, const address& peer) noexcept {
  weft::detail::require_fiber("datagram_socket::send_to()");
  iovec piece{const_cast<char*>(bytes.data()), bytes.size()};
  msghdr message = message_of(piece, const_cast<sockaddr*>(peer.native()), peer.native_size());
  io_request request(io_kind::send_message);
  request.events = POLLOUT;
  request.data = &message;
  return peer.family() == AF_UNIX ? send_to_unix(request) : handle_.perform(request).error();
}

/// This polls, because no event says that the peer's queue has room: the socket counts as writable
/// even while that queue is full.
result<void> datagram_socket::send_to_unix(io_request& request) noexcept {
  const weft::detail::io_handle::use held(
      handle_);  // so that a close waits for this loop to notice
  for (;;) {
    if (const auto allowed = weft::detail::begin_operation("send_to()"); !allowed) return allowed;
    const std::error_code failure = attempt(request).error();
    if (failure != std::errc::operation_would_block) return failure;
    if (const auto slept = sleep_for(std::chrono::microseconds(200)); !slept) return slept;
  }
}

result<datagram> datagram_socket::receive_from(std::span<char> buffer) noexcept {
  weft::detail::require_fiber("datagram_socket::receive_from()");
  if (for_clients_) weft::detail::own_service("datagram_socket::receive_from()").takes_clients();
  iovec room{buffer.data(), buffer.size()};
  sockaddr_storage sender{};
  msghdr message = message_of(room, &sender, sizeof sender);
  io_request request(io_kind::receive_message);
  request.events = POLLIN;
  request.data = &message;
  const auto size = handle_.perform(request);
  if (!size) return size.error();
  if ((message.msg_flags & MSG_TRUNC) != 0) return errc::too_long;
  return datagram{*size, address(reinterpret_cast<const sockaddr*>(&sender), message.msg_namelen)};
}

}  // namespace weft::net
