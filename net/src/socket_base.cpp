#include <weft/net/socket_base.hpp>

#include "core/src/support/errno_keeper.hpp"

#include <fcntl.h>

namespace weft::net {

result<descriptor> socket_base::open(const address& kind, int type) noexcept {
  descriptor fd(::socket(kind.family(), type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!fd) return last_os_error();
  return fd;
}

result<void> socket_base::prepare_adoption(const descriptor& fd, int type) noexcept {
  int actual = 0;
  socklen_t size = sizeof actual;
  if (::getsockopt(fd.get(), SOL_SOCKET, SO_TYPE, &actual, &size) != 0) return last_os_error();
  if (actual != type) return std::errc::wrong_protocol_type;
  if (::fcntl(fd.get(), F_SETFL, ::fcntl(fd.get(), F_GETFL) | O_NONBLOCK) != 0) {
    return last_os_error();
  }
  return {};
}

result<void> socket_base::system_call(weft::detail::function_ref<int(int)> call) const noexcept {
  const weft::detail::errno_keeper callers;
  const weft::detail::io_handle::use held(handle_);
  if (held.fd() < 0) return errc::closed;
  if (call(held.fd()) != 0) return last_os_error();
  return {};
}

result<address> socket_base::local_address() const noexcept {
  address found;
  const auto asked = system_call([&](int fd) { return found.ask(fd, ::getsockname); });
  return asked ? result<address>(found) : asked.error();
}

result<address> socket_base::peer_address() const noexcept {
  address found;
  const auto asked = system_call([&](int fd) { return found.ask(fd, ::getpeername); });
  return asked ? result<address>(found) : asked.error();
}

result<void> socket_base::set_option(int level, int name, int value) noexcept {
  return system_call([&](int fd) { return ::setsockopt(fd, level, name, &value, sizeof value); });
}

result<int> socket_base::option(int level, int name) const noexcept {
  int value = 0;
  socklen_t size = sizeof value;
  const auto asked =
      system_call([&](int fd) { return ::getsockopt(fd, level, name, &value, &size); });
  return asked ? result<int>(value) : asked.error();
}

}  // namespace weft::net
