#include "reactor/src/io/system_call.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>
#include <cerrno>

namespace weft::detail {

int readiness_of(const io_request& request) noexcept {
  pollfd wanted{.fd = request.fd, .events = static_cast<short>(request.events), .revents = 0};
  if (::poll(&wanted, 1, 0) <= 0) return -EAGAIN;
  return (wanted.revents & POLLNVAL) != 0 ? -EBADF : wanted.revents;
}

int system_call(const io_request& request) noexcept {
  constexpr int send_flags = MSG_DONTWAIT | MSG_NOSIGNAL;
  const int fd = request.fd;
  const auto offset = static_cast<off_t>(request.offset);
  const bool is_stream = request.events != 0;  // a pipe or a terminal, which has no offsets
  switch (request.kind) {
    case io_kind::receive:
      return outcome_of(::recv(fd, request.data, request.size, MSG_DONTWAIT));
    case io_kind::send:
      return outcome_of(::send(fd, request.data, request.size, send_flags));
    case io_kind::receive_message:
      return outcome_of(::recvmsg(fd, static_cast<msghdr*>(request.data), MSG_DONTWAIT));
    case io_kind::send_message:
      return outcome_of(::sendmsg(fd, static_cast<msghdr*>(request.data), send_flags));
    case io_kind::accept:
      return outcome_of(::accept4(fd, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    case io_kind::read:
      if (is_stream) return outcome_of(::read(fd, request.data, request.size));
      return outcome_of(::pread(fd, request.data, request.size, offset));
    case io_kind::write:
      if (is_stream) return outcome_of(::write(fd, request.data, request.size));
      return outcome_of(::pwrite(fd, request.data, request.size, offset));
    case io_kind::sync:
      return outcome_of(::fsync(fd));
    case io_kind::sync_data:
      return outcome_of(::fdatasync(fd));
    case io_kind::poll:
      break;
  }
  return -EINVAL;
}

}  // namespace weft::detail
