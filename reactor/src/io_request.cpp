#include <weft/reactor/detail/io_request.hpp>

#include <weft/core/detail/errno_keeper.hpp>
#include <weft/core/detail/wait.hpp>
#include <weft/reactor/blocking.hpp>
#include <weft/reactor/detail/event_loop.hpp>
#include "system_call.hpp"

#include <algorithm>
#include <array>
#include <cerrno>

namespace weft::detail {
namespace {

/// The kernel cannot find a request that is between two attempts, so cancelling is repeated.
constexpr duration cancel_again_after = std::chrono::milliseconds(10);

/// A ring takes a 32-bit length and gives a signed 32-bit count.
constexpr std::size_t largest_transfer = std::size_t{1} << 30;

int outcome_of(wait_status status) noexcept {
  return status == wait_status::timed_out ? -ETIMEDOUT : -ECANCELED;
}

const char* describe(io_kind kind) noexcept {
  constexpr std::array doings{"a descriptor's readiness", "receiving from a socket",
                              "sending on a socket",      "accepting a connection",
                              "receiving from a socket",  "sending on a socket",
                              "reading a file",           "writing a file",
                              "syncing a file",           "syncing a file"};
  static_assert(doings.size() == static_cast<std::size_t>(io_kind::sync_data) + 1);
  return doings[static_cast<std::size_t>(kind)];
}

/// One trip through the driver of the fiber's present core.
int attempt(io_request& request, fiber_record& self, stop_level stops_at,
            const std::atomic<bool>* abandoned) noexcept {
  if (const wait_status status = interruption(self, stops_at); status != wait_status::woken) {
    spend_budget();
    return outcome_of(status);
  }
  event_loop& loop = event_loop::of(*self.home);
  if (request.kind >= io_kind::read && !loop.io().takes_files()) {
    const auto ran = run_blocking([&] { request.outcome = system_call(request); }, nullptr);
    return ran ? request.outcome : -ran.error().value();
  }
  wait waiting(self);
  waiting.abandon_on(abandoned);
  request.waiter = waiting.ticket();
  request.movable = self.movable;
  if (loop.io().start(request)) {
    if (request.outcome != -EAGAIN) loop.fibers.spend_budget();
    return request.outcome;
  }
  loop.fibers.counters.add(counter::io_started);
  if (!request.expect_wait) loop.fibers.io_awaits_poll();

  const wait_status status = waiting.block(stops_at);
  if (status != wait_status::woken) {
    do {
      loop.io().cancel(request);
      loop.ring();
    } while (waiting.block_until(now() + cancel_again_after, stop_level::none) !=
             wait_status::woken);
    if (request.outcome == -ECANCELED || request.outcome == -EINTR) {
      request.outcome = outcome_of(status);
    }
  } else if (request.outcome == -ECANCELED) {
    // Nobody asked for that: it is how a ring says that it could not start a worker thread.
    request.outcome = -EAGAIN;
  }
  self.home->counters.add(counter::io_finished);
  return request.outcome;
}

}  // namespace

result<std::size_t> perform(io_request& request, stop_level stops_at,
                            const std::atomic<bool>* abandoned) noexcept {
  fiber_record& self = running_fiber("I/O");
  self.waits_in = describe(request.kind);
  request.size = std::min(request.size, largest_transfer);
  const errno_keeper callers;  // on epoll, a call that has to wait first fails with EAGAIN
  for (;;) {
    int outcome = attempt(request, self, stops_at, abandoned);
    if (outcome >= 0) return static_cast<std::size_t>(outcome);
    if (outcome == -EAGAIN && request.events != 0) {
      io_request readiness(io_kind::poll, request.fd);
      readiness.events = request.events;
      outcome = attempt(readiness, self, stops_at, abandoned);
      request.expect_wait = false;
    }
    if (outcome < 0 && outcome != -EINTR) return std::error_code(-outcome, std::system_category());
  }
}

}  // namespace weft::detail
