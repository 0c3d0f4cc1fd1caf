#include <weft/reactor/detail/io_request.hpp>

#include <weft/core/detail/wait.hpp>
#include <weft/reactor/blocking.hpp>
#include "core/src/support/errno_keeper.hpp"
#include "reactor/src/io/socket_calls.hpp"
#include "reactor/src/io/system_call.hpp"
#include "reactor/src/loop/event_loop.hpp"

#include <algorithm>
#include <array>
#include <cerrno>

namespace weft::detail {
namespace {

/// The kernel cannot find a request that is between two attempts, so cancelling is repeated.
constexpr duration cancel_again_after = std::chrono::milliseconds(10);

/// A ring takes a 32-bit length and gives a signed 32-bit count.
constexpr std::size_t largest_transfer = std::size_t{1} << 30;

int outcome_after(wait_status status) noexcept {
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

/// How one operation goes for the fiber that waits for it.
class io_operation {
 public:
  io_operation(fiber_record& self, stop_level stops_at, const std::atomic<bool>* abandoned) noexcept
      : self_(self), stops_at_(stops_at), abandoned_(abandoned) {}

  /// Returns a count, a descriptor or a negative errno.
  int run(io_request& request) noexcept {
    if (is_interrupted()) {
      spend_budget();
      return outcome_after(status_);
    }
    int outcome = try_once(request);
    while (outcome == -EINTR && !is_interrupted()) outcome = try_once(request);
    if (outcome != -EINTR) return outcome;
    outcome = take_if_ready(request);
    return outcome != -EAGAIN && outcome != -EINTR ? outcome : outcome_after(status_);
  }

 private:
  [[nodiscard]] bool is_interrupted() noexcept {
    if (status_ == wait_status::woken) status_ = interruption(self_, stops_at_);
    return status_ != wait_status::woken;
  }

  /// Tries the request, and waits for readiness if it would block. Returns -EINTR if nothing has
  /// been done yet.
  int try_once(io_request& request) noexcept {
    const int outcome = attempt(request);
    if (outcome != -EAGAIN || request.events == 0) return outcome;
    io_request readiness(io_kind::poll, request.fd);
    readiness.events = request.events;
    readiness.uses_readiness = request.kind != io_kind::poll;
    request.expect_wait = false;
    const int ready = attempt(readiness);
    return ready >= 0 ? -EINTR : ready;
  }

  /// Tries the request once more, without waiting, after an interruption. A fiber may learn of its
  /// deadline late, and it is a matter of chance whether the driver has by then seen data that came
  /// in time. This last try makes all drivers behave alike.
  int take_if_ready(io_request& request) const noexcept {
    const bool closed = abandoned_ != nullptr && abandoned_->load(std::memory_order_relaxed);
    const bool is_foreign =
        self_.home->settings().simulated && request.fd < first_simulated_descriptor;
    if (request.events == 0 || closed || is_foreign) return -EAGAIN;
    socket_calls& calls = socket_calls::of(request.fd);
    io_request readiness(io_kind::poll, request.fd);
    readiness.events = request.events;
    const int ready = calls.attempt(readiness);
    if (ready < 0 || request.kind == io_kind::poll) return ready;
    return request.outcome = calls.attempt(request);
  }

  /// One trip through the driver of the fiber's present core.
  int attempt(io_request& request) noexcept {
    event_loop& loop = event_loop::of(*self_.home);
    const bool for_file = request.kind >= io_kind::read;
    if (for_file && !loop.io().takes_files()) return on_file_thread(request);
    wait waiting(self_);
    waiting.abandon_on(abandoned_);
    request.waiter = waiting.ticket();
    request.movable = self_.movable;
    if (loop.io().start(request)) {
      if (request.outcome != -EAGAIN) loop.fibers().spend_budget();
      return request.outcome;
    }
    loop.fibers().counters().add(counter::io_started);
    if (!request.expect_wait) loop.fibers().io_awaits_poll();

    status_ = waiting.block(stops_at_);
    if (status_ != wait_status::woken) {
      do {
        loop.io().cancel(request);
        loop.wake();
      } while (waiting.block_until(now() + cancel_again_after, stop_level::none) !=
               wait_status::woken);
    }
    self_.home->counters().add(counter::io_finished);
    if (request.outcome != -ECANCELED) return request.outcome;
    if (status_ != wait_status::woken) return -EINTR;
    // Nobody asked for this cancellation. It is how a ring says that it could not start a worker
    // thread, which on older kernels a pending signal can cause. The request never ran.
    return for_file ? on_file_thread(request) : -EAGAIN;
  }

  static int on_file_thread(io_request& request) noexcept {
    const auto ran =
        run_blocking([&] { request.outcome = system_call(request); }, nullptr, pool_kind::files);
    request.found_no_thread =
        !ran && ran.error() != std::errc::operation_canceled && ran.error() != std::errc::timed_out;
    return ran ? request.outcome : -ran.error().value();
  }

  fiber_record& self_;
  stop_level stops_at_;
  const std::atomic<bool>* abandoned_;
  wait_status status_ = wait_status::woken;  // any other value is final
};

}  // namespace

result<std::size_t> perform(io_request& request, stop_level stops_at,
                            const std::atomic<bool>* abandoned) noexcept {
  fiber_record& self = running_fiber("I/O");
  self.waits_in = describe(request.kind);
  request.size = std::min(request.size, largest_transfer);
  const errno_keeper callers;  // on epoll, a call that has to wait first fails with EAGAIN
  const int outcome = io_operation(self, stops_at, abandoned).run(request);
  if (outcome < 0) return std::error_code(-outcome, std::system_category());
  return static_cast<std::size_t>(outcome);
}

}  // namespace weft::detail
