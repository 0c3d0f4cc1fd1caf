#include <weft/net/listener.hpp>

#include <weft/core/detail/require.hpp>
#include <weft/net/resolve.hpp>
#include "net/src/binding.hpp"
#include "net/src/inherited_sockets.hpp"
#include "reactor/src/io/socket_calls.hpp"
#include "reactor/src/observe/service_state.hpp"

#include <fmt/core.h>

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <system_error>

namespace weft::net {
namespace {

using weft::detail::socket_calls;

/// Whether `error` is a failure of the connection that was to be accepted, not of the listener.
bool concerns_one_connection(std::error_code error) noexcept {
  if (error.category() != std::system_category()) return false;
  switch (error.value()) {
    case ECONNABORTED:
    case EHOSTDOWN:
    case EHOSTUNREACH:
    case ENETDOWN:
    case ENETUNREACH:
    case ENONET:
    case ENOPROTOOPT:
    case EPROTO:
      return true;
    default:
      return false;
  }
}

}  // namespace

listener::listener(descriptor fd) noexcept : socket_base(std::move(fd)) {
  if (const auto actual = socket_base::local_address()) local_ = *actual;
}

result<listener> listener::bind(const address& local, const bind_options& options) noexcept {
  // Accepted sockets inherit TCP_NODELAY from this one.
  auto opened = socket::open_stream(local);
  if (!opened) return opened.error();
  if (const auto set = opened->set_option(SOL_SOCKET, SO_REUSEADDR, 1); !set) return set.error();
  if (options.reuse_port) {
    if (local.family() == AF_UNIX) return std::errc::operation_not_supported;
    if (const auto set = opened->set_option(SOL_SOCKET, SO_REUSEPORT, 1); !set) return set.error();
  }

  descriptor fd = opened->release();
  if (const auto bound = detail::bind_to(fd, local); !bound) return bound.error();
  if (const auto opened_up = weft::detail::to_result(socket_calls::of(fd.get()).listen(fd.get()));
      !opened_up) {
    return opened_up.error();
  }
  listener made(std::move(fd));
  made.reuses_port_ = options.reuse_port;
  return made;
}

result<listener> listener::adopt(descriptor&& fd) noexcept {
  int listening = 0;
  if (socket_calls::of(fd.get()).get_option(fd.get(), SOL_SOCKET, SO_ACCEPTCONN, listening) == 0 &&
      listening == 0) {
    return std::errc::invalid_argument;
  }
  if (const auto prepared = prepare_adoption(fd, SOCK_STREAM); !prepared) return prepared.error();
  listener made(std::move(fd));
  made.is_adopted_ = true;
  return made;
}

socket listener::accepted(int number) const noexcept {
  socket client{descriptor(number)};
  // A client may have been in the backlog since before the listener was this process's.
  if (is_adopted_ && local_.family() != AF_UNIX)
    static_cast<void>(client.set_option(IPPROTO_TCP, TCP_NODELAY, 1));
  return client;
}

result<socket> listener::accept() noexcept {
  weft::detail::require_fiber("listener::accept()");
  weft::detail::own_service("listener::accept()").takes_clients();
  for (;;) {
    weft::detail::io_request request(weft::detail::io_kind::accept);
    request.events = POLLIN;
    const auto number = handle_.perform(request);
    if (number) return accepted(static_cast<int>(*number));
    if (!concerns_one_connection(number.error())) return number.error();
  }
}

result<socket> listener::try_accept() noexcept {
  for (;;) {
    weft::detail::io_request request(weft::detail::io_kind::accept);
    const auto number = attempt(request);
    if (number) return accepted(*number);
    if (!concerns_one_connection(number.error()) && number.error() != std::errc::interrupted) {
      return number.error();
    }
  }
}

listener listen(std::string_view local, const bind_options& options) {
  if (const auto name = detail::inherited_name_in(local)) return detail::take_inherited(*name);
  const auto candidates = resolve(local);
  if (candidates.error() == std::errc::invalid_argument) {
    throw std::system_error(
        candidates.error(),
        fmt::format(
            "cannot listen on \"{}\", which is not like 127.0.0.1:80, [::1]:80 or unix:PATH",
            local));
  }
  std::error_code failure = candidates.error();
  for (const address& each : candidates ? *candidates : std::vector<address>()) {
    auto bound = listener::bind(each, options);
    if (bound) return std::move(*bound);
    failure = bound.error();
    // Another server has this address. If this one bound the next, clients of that name would reach
    // either server at random.
    if (failure == std::errc::address_in_use) break;
  }
  throw std::system_error(failure, fmt::format("cannot listen on {}", local));
}

}  // namespace weft::net
