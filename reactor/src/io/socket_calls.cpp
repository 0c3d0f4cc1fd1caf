#include "reactor/src/io/socket_calls.hpp"

#include <weft/reactor/descriptor.hpp>
#include "core/src/support/errno_keeper.hpp"
#include "reactor/src/io/system_call.hpp"

#include <fcntl.h>
#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <limits>

namespace weft::detail {
namespace {

/// A simulation's fibers never leave its thread, and other threads have none.
thread_local socket_calls* simulated_network = nullptr;

int keeping_errno(const auto& call) noexcept {
  const errno_keeper callers;
  return outcome_of(call());
}

// NOLINTNEXTLINE(cppcoreguidelines-virtual-class-destructor): the one instance is never destroyed
class kernel_calls final : public socket_calls {
 public:
  int open(int family, int type) noexcept override {
    return keeping_errno([&] { return ::socket(family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0); });
  }

  void close(int fd) noexcept override {
    ::close(fd);  // Linux frees the number even when this fails.
  }

  int make_non_blocking(int fd) noexcept override {
    return keeping_errno([&] { return ::fcntl(fd, F_SETFL, ::fcntl(fd, F_GETFL) | O_NONBLOCK); });
  }

  bool clear_abandoned_file(const char* path, const sockaddr* local,
                            socklen_t size) noexcept override {
    const errno_keeper callers;
    struct stat status{};
    if (::lstat(path, &status) != 0) return true;
    if (!S_ISSOCK(status.st_mode)) return false;
    // Only an abandoned file refuses this connection. A bound socket of any type gives another
    // answer, and does not notice the probe.
    const descriptor probe(open(AF_UNIX, SOCK_DGRAM));
    if (connect(probe.get(), local, size) == -ECONNREFUSED) ::unlink(path);
    return true;
  }

  int bind(int fd, const sockaddr* local, socklen_t size) noexcept override {
    return keeping_errno([&] { return ::bind(fd, local, size); });
  }

  int listen(int fd) noexcept override {
    constexpr int longest_backlog = std::numeric_limits<int>::max();  // net.core.somaxconn caps it
    return keeping_errno([&] { return ::listen(fd, longest_backlog); });
  }

  int connect(int fd, const sockaddr* peer, socklen_t size) noexcept override {
    return keeping_errno([&] { return ::connect(fd, peer, size); });
  }

  int shutdown_write(int fd) noexcept override {
    return keeping_errno([&] { return ::shutdown(fd, SHUT_WR); });
  }

  int attempt(const io_request& request) noexcept override {
    const errno_keeper callers;
    return request.kind == io_kind::poll ? readiness_of(request) : system_call(request);
  }

  int bytes_in(int fd, queue which) noexcept override {
    int bytes = 0;
    const int asked = keeping_errno(
        [&] { return ::ioctl(fd, which == queue::unread ? SIOCINQ : SIOCOUTQ, &bytes); });
    return asked < 0 ? asked : bytes;
  }

  int address_of(int fd, bool of_peer, sockaddr_storage& into) noexcept override {
    socklen_t size = sizeof into;
    auto* const native = reinterpret_cast<sockaddr*>(&into);
    const int asked =
        keeping_errno([&] { return (of_peer ? ::getpeername : ::getsockname)(fd, native, &size); });
    return asked < 0 ? asked : static_cast<int>(size);
  }

  int set_option(int fd, int level, int name, std::span<const std::byte> value) noexcept override {
    return keeping_errno([&] {
      return ::setsockopt(fd, level, name, value.data(), static_cast<socklen_t>(value.size()));
    });
  }

  int get_option(int fd, int level, int name, int& value) noexcept override {
    socklen_t size = sizeof value;
    return keeping_errno([&] { return ::getsockopt(fd, level, name, &value, &size); });
  }

  duration wall_clock() noexcept override {
    return std::chrono::system_clock::now().time_since_epoch();
  }
};

constinit kernel_calls the_kernel;

}  // namespace

[[gnu::noinline]] socket_calls& socket_calls::for_new_socket() noexcept {
  return simulated_network != nullptr ? *simulated_network : the_kernel;
}

socket_calls& socket_calls::of(int fd) noexcept {
  return fd >= first_simulated_descriptor ? for_new_socket() : the_kernel;
}

void socket_calls::simulate_with(socket_calls* network) noexcept {
  simulated_network = network;
}

}  // namespace weft::detail
