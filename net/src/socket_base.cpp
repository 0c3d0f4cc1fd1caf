#include <weft/net/socket_base.hpp>

#include "reactor/src/io/socket_calls.hpp"

namespace weft::net {

using weft::detail::socket_calls;
using weft::detail::to_result;

result<descriptor> socket_base::open(const address& kind, int type) noexcept {
  const auto number = to_result(socket_calls::for_new_socket().open(kind.family(), type));
  if (!number) return number.error();
  return descriptor(*number);
}

result<void> socket_base::prepare_adoption(const descriptor& fd, int type) noexcept {
  socket_calls& calls = socket_calls::of(fd.get());
  int actual = 0;
  if (const auto asked = to_result(calls.get_option(fd.get(), SOL_SOCKET, SO_TYPE, actual)); !asked)
    return asked.error();
  if (actual != type) return std::errc::wrong_protocol_type;
  return to_result(calls.make_non_blocking(fd.get())).error();
}

result<int> socket_base::system_call(
    weft::detail::function_ref<int(socket_calls&, int)> call) const noexcept {
  const weft::detail::io_handle::use held(handle_);
  if (held.fd() < 0) return errc::closed;
  return to_result(call(socket_calls::of(held.fd()), held.fd()));
}

result<int> socket_base::attempt(weft::detail::io_request& request) const noexcept {
  return system_call([&](socket_calls& calls, int fd) {
    request.fd = fd;
    return calls.attempt(request);
  });
}

result<address> socket_base::address_of(bool peer) const noexcept {
  sockaddr_storage found{};
  const auto size =
      system_call([&](socket_calls& calls, int fd) { return calls.address_of(fd, peer, found); });
  if (!size) return size.error();
  return address(reinterpret_cast<const sockaddr*>(&found), static_cast<socklen_t>(*size));
}

result<address> socket_base::local_address() const noexcept {
  return address_of(false);
}

result<address> socket_base::peer_address() const noexcept {
  return address_of(true);
}

result<void> socket_base::set_option(int level, int name, int value) noexcept {
  return system_call([&](socket_calls& calls, int fd) {
           return calls.set_option(fd, level, name, std::as_bytes(std::span(&value, 1)));
         })
      .error();
}

result<int> socket_base::option(int level, int name) const noexcept {
  int value = 0;
  const auto asked = system_call(
      [&](socket_calls& calls, int fd) { return calls.get_option(fd, level, name, value); });
  return asked ? result<int>(value) : asked.error();
}

}  // namespace weft::net
