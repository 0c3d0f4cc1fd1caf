#include "system_call.hpp"

#include <sys/socket.h>
#include <unistd.h>
#include <cerrno>

namespace weft::detail {

int system_call(const io_request& request) noexcept {
  constexpr int send_flags = MSG_DONTWAIT | MSG_NOSIGNAL;
  const int fd = request.fd;
  const auto offset = static_cast<off_t>(request.offset);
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
      return outcome_of(::pread(fd, request.data, request.size, offset));
    case io_kind::write:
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
