// The epoll driver's calls on sockets, under the control of `io_fault`.
#include "io_fault.hpp"
#include "replaced.hpp"

#include <sys/epoll.h>
#include <sys/socket.h>

using weft::test::io_fault;
using weft::test::io_step;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

ssize_t recv(int fd, void* bytes, std::size_t size, int flags) {
  static const auto real = REPLACED(recv);
  return io_fault::fails(io_step::receive, &size) ? -1 : real(fd, bytes, size, flags);
}

ssize_t send(int fd, const void* bytes, std::size_t size, int flags) {
  static const auto real = REPLACED(send);
  return io_fault::fails(io_step::send, &size) ? -1 : real(fd, bytes, size, flags);
}

ssize_t recvmsg(int fd, msghdr* message, int flags) {
  static const auto real = REPLACED(recvmsg);
  return io_fault::fails(io_step::receive) ? -1 : real(fd, message, flags);
}

ssize_t sendmsg(int fd, const msghdr* message, int flags) {
  static const auto real = REPLACED(sendmsg);
  const iovec& first = *message->msg_iov;
  std::size_t size = first.iov_len;
  if (io_fault::fails(io_step::send, &size)) return -1;
  return size < first.iov_len ? ::send(fd, first.iov_base, size, flags) : real(fd, message, flags);
}

int accept4(int fd, sockaddr* peer, socklen_t* size, int flags) {
  static const auto real = REPLACED(accept4);
  return io_fault::fails(io_step::accept) ? -1 : real(fd, peer, size, flags);
}

int epoll_ctl(int set, int operation, int fd, epoll_event* event) noexcept {
  static const auto real = REPLACED(epoll_ctl);
  return io_fault::fails(io_step::watch) ? -1 : real(set, operation, fd, event);
}

int epoll_wait(int set, epoll_event* events, int room, int timeout) {
  static const auto real = REPLACED(epoll_wait);
  return io_fault::fails(io_step::wait) ? -1 : real(set, events, room, timeout);
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
