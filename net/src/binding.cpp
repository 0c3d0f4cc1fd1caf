#include "net/src/binding.hpp"

#include <weft/core/this_fiber.hpp>
#include "core/src/fiber/scheduler.hpp"
#include "core/src/support/errno_keeper.hpp"

#include <sys/stat.h>
#include <unistd.h>
#include <thread>

namespace weft::net::detail {
namespace {

/// The kernel takes a killed process's rings down in the background, and until then their requests
/// keep its sockets bound. That takes some milliseconds.
constexpr duration wait_for_predecessor = std::chrono::seconds(1);
constexpr duration between_tries = std::chrono::milliseconds(2);

/// Removes a Unix socket's file if nothing is bound to it. Returns false if the path is a file of
/// another kind, which waiting will not free.
bool clear_abandoned_file(const address& local) noexcept {
  const std::string path = local.unix_path();
  struct stat status{};
  if (path.empty() || ::lstat(path.c_str(), &status) != 0) return true;
  if (!S_ISSOCK(status.st_mode)) return false;
  // Only an abandoned file refuses this connection. A bound socket of any type gives another
  // answer, and does not notice the probe.
  const descriptor probe(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  if (::connect(probe.get(), local.native(), local.native_size()) != 0 &&
      last_os_error() == std::errc::connection_refused) {
    ::unlink(path.c_str());
  }
  return true;
}

/// False if the caller cannot wait.
bool pause_between_tries() noexcept {
  const auto* const here = weft::detail::scheduler::current();
  if (here != nullptr) return here->running() != nullptr && sleep_for(between_tries);
  std::this_thread::sleep_for(between_tries);
  return true;
}

}  // namespace

result<void> bind_to(const descriptor& fd, const address& local) noexcept {
  const weft::detail::errno_keeper callers;
  for (const time_point give_up = now() + wait_for_predecessor;;) {
    const bool may_be_freed = clear_abandoned_file(local);
    if (::bind(fd.get(), local.native(), local.native_size()) == 0) return {};
    const std::error_code failure = last_os_error();
    if (failure != std::errc::address_in_use || !may_be_freed || now() >= give_up ||
        !pause_between_tries())
      return failure;
  }
}

}  // namespace weft::net::detail
