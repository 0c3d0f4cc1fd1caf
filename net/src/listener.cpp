#include <weft/net/listener.hpp>

#include <weft/core/detail/require.hpp>
#include <weft/net/resolve.hpp>
#include "net/src/binding.hpp"
#include "reactor/src/observe/service_state.hpp"

#include <fmt/core.h>

#include <poll.h>
#include <limits>
#include <system_error>

namespace weft::net {
namespace {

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

result<listener> listener::bind(const address& local) noexcept {
  // Accepted sockets inherit TCP_NODELAY from this one.
  auto opened = socket::open_stream(local);
  if (!opened) return opened.error();
  if (const auto set = opened->set_option(SOL_SOCKET, SO_REUSEADDR, 1); !set) return set.error();

  descriptor fd = opened->release();
  if (const auto bound = detail::bind_to(fd, local); !bound) return bound.error();
  constexpr int longest_backlog = std::numeric_limits<int>::max();  // net.core.somaxconn caps it
  if (::listen(fd.get(), longest_backlog) != 0) return last_os_error();
  return listener(std::move(fd));
}

result<listener> listener::adopt(descriptor&& fd) noexcept {
  int listening = 0;
  socklen_t size = sizeof listening;
  if (::getsockopt(fd.get(), SOL_SOCKET, SO_ACCEPTCONN, &listening, &size) == 0 && listening == 0) {
    return std::errc::invalid_argument;
  }
  if (const auto prepared = prepare_adoption(fd, SOCK_STREAM); !prepared) return prepared.error();
  return listener(std::move(fd));
}

result<socket> listener::accept() noexcept {
  weft::detail::require_fiber("listener::accept()");
  weft::detail::own_service("listener::accept()").takes_clients();
  for (;;) {
    weft::detail::io_request request(weft::detail::io_kind::accept);
    request.events = POLLIN;
    const auto number = handle_.perform(request);
    if (number) return socket(descriptor(static_cast<int>(*number)));
    if (!concerns_one_connection(number.error())) return number.error();
  }
}

result<socket> listener::try_accept() noexcept {
  for (;;) {
    descriptor client;
    const auto accepted = system_call([&client](int fd) {
      client = descriptor(::accept4(fd, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
      return client ? 0 : -1;
    });
    if (accepted) return socket(std::move(client));
    if (!concerns_one_connection(accepted.error()) && accepted.error() != std::errc::interrupted) {
      return accepted.error();
    }
  }
}

listener listen(std::string_view local) {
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
    auto bound = listener::bind(each);
    if (bound) return std::move(*bound);
    failure = bound.error();
    // Another server has this address. If this one bound the next, clients of that name would reach
    // either server at random.
    if (failure == std::errc::address_in_use) break;
  }
  throw std::system_error(failure, fmt::format("cannot listen on {}", local));
}

}  // namespace weft::net
