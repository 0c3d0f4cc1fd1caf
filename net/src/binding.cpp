#include "net/src/binding.hpp"

#include <weft/core/this_fiber.hpp>
#include "core/src/fiber/scheduler.hpp"
#include "reactor/src/io/socket_calls.hpp"

#include <thread>

namespace weft::net::detail {
namespace {

/// The kernel takes a killed process's rings down in the background, and until then their requests
/// keep its sockets bound. That takes some milliseconds.
constexpr duration wait_for_predecessor = std::chrono::seconds(1);
constexpr duration between_tries = std::chrono::milliseconds(2);

/// False if the caller cannot wait.
bool pause_between_tries() noexcept {
  const auto* const here = weft::detail::scheduler::current();
  if (here != nullptr) return here->running() != nullptr && sleep_for(between_tries);
  std::this_thread::sleep_for(between_tries);
  return true;
}

}  // namespace

result<void> bind_to(const descriptor& fd, const address& local) noexcept {
  weft::detail::socket_calls& calls = weft::detail::socket_calls::of(fd.get());
  const std::string path = local.unix_path();
  for (const time_point give_up = now() + wait_for_predecessor;;) {
    const bool may_be_freed =
        path.empty() ||
        calls.clear_abandoned_file(path.c_str(), local.native(), local.native_size());
    const std::error_code failure =
        weft::detail::to_result(calls.bind(fd.get(), local.native(), local.native_size())).error();
    if (failure != std::errc::address_in_use || !may_be_freed || now() >= give_up ||
        !pause_between_tries())
      return failure;
  }
}

}  // namespace weft::net::detail
