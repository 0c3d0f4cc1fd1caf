#include "reactor/src/program/supervisor.hpp"

#include <weft/core/detail/panic.hpp>
#include <weft/core/result.hpp>

#include <fmt/core.h>

#include <sys/socket.h>
#include <sys/un.h>
#include <cstddef>
#include <cstdlib>

namespace weft::detail {

supervisor::supervisor() {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing in weft changes the environment
  const char* const named = std::getenv("NOTIFY_SOCKET");
  if (named == nullptr || *named == '\0') return;
  path_ = named;
  socket_ = descriptor(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  const timeval patience{.tv_sec = 1, .tv_usec = 0};
  ::setsockopt(socket_.get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
}

void supervisor::tell(std::string_view notice) const noexcept {
  if (path_.empty()) return;
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  const std::size_t size = path_.copy(address.sun_path, sizeof address.sun_path);
  if (path_.starts_with('@')) address.sun_path[0] = '\0';  // That is the abstract namespace.
  while (::sendto(socket_.get(), notice.data(), notice.size(), MSG_NOSIGNAL,
                  reinterpret_cast<const sockaddr*>(&address),
                  static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + size)) < 0) {
    const std::error_code error = last_os_error();
    if (error == std::errc::interrupted) continue;
    return report(
        fmt::format("cannot send {} to NOTIFY_SOCKET {}: {}", notice, path_, error.message()));
  }
}

}  // namespace weft::detail
