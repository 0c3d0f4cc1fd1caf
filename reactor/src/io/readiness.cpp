#include <weft/reactor/readiness.hpp>

#include <weft/core/detail/require.hpp>
#include <weft/reactor/detail/io_request.hpp>

#include <poll.h>

namespace weft {
namespace {

result<void> wait_for(int fd, unsigned events) noexcept {
  detail::io_request request(detail::io_kind::poll, fd);
  request.events = events;
  return perform(request).error();
}

}  // namespace

result<void> wait_readable(int fd) noexcept {
  detail::require_fiber("wait_readable()");
  return wait_for(fd, POLLIN);
}

result<void> wait_writable(int fd) noexcept {
  detail::require_fiber("wait_writable()");
  return wait_for(fd, POLLOUT);
}

}  // namespace weft
