#include <weft/net/connection.hpp>

#include <weft/core/cancellation.hpp>
#include <weft/core/detail/require.hpp>
#include <weft/core/detail/wait.hpp>
#include <weft/core/spawn.hpp>
#include <weft/core/this_fiber.hpp>
#include "core/src/fiber/scheduler.hpp"

#include <linux/sockios.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <array>

namespace weft::net {
namespace {

constexpr duration longest_last_flush = std::chrono::seconds(30);
constexpr duration longest_wait_for_peer = std::chrono::seconds(1);

bool has_queued(const socket& peer, unsigned long queue) noexcept {
  int bytes = 0;
  return ::ioctl(peer.native_handle(), queue, &bytes) == 0 && bytes > 0;
}

/// Input that meets a closed socket is answered with a reset, which destroys output that is still
/// on its way. So this waits for a peer that is sending to finish, and for any other to
/// acknowledge.
void await_peer(socket& peer, bool peer_is_sending) noexcept {
  peer_is_sending = peer_is_sending || has_queued(peer, SIOCINQ);
  const auto must_wait = [&] { return peer_is_sending || has_queued(peer, SIOCOUTQ); };
  if (!must_wait() || !peer.shutdown_write()) return;
  with_timeout(longest_wait_for_peer, [&] {
    std::array<char, 2048> discarded;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    while (must_wait() && check_cancelled()) {
      // No event signals an acknowledgement, so the loop polls for it.
      const auto count =
          with_timeout(std::chrono::milliseconds(20), [&] { return peer.read_some(discarded); });
      if (!count && count.error() != std::errc::timed_out) return;
      peer_is_sending = peer_is_sending || count;
    }
  });
}

/// Blocks until `event` or for a short time, since no event signals an acknowledgement.
void block_briefly(const socket& peer, short event) noexcept {
  constexpr int milliseconds = 20;
  pollfd wanted{.fd = peer.native_handle(), .events = event, .revents = 0};
  ::poll(&wanted, 1, milliseconds);
}

/// Like `await_peer`, but blocks the thread, since there is no fiber to suspend.
void await_peer_on_plain_thread(socket& peer) noexcept {
  if (!peer.shutdown_write()) return;
  std::array<char, 2048> discarded;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  const time_point give_up = deadline_after(longest_wait_for_peer);
  while ((has_queued(peer, SIOCINQ) || has_queued(peer, SIOCOUTQ)) && now() < give_up) {
    block_briefly(peer, POLLIN);
    const ssize_t count =
        ::recv(peer.native_handle(), discarded.data(), discarded.size(), MSG_DONTWAIT);
    if (count == 0 || (count < 0 && last_os_error() != std::errc::operation_would_block)) return;
  }
}

}  // namespace

connection::connection(net::socket peer) noexcept
    : socket_holder{std::move(peer)}, buffered_reader(held), buffered_writer(held) {
  tied_ = this;
}

connection::connection(net::socket peer, detail::accepted_tag /*tag*/) noexcept
    : connection(std::move(peer)) {
  ends_on_drain_ = true;
}

connection::~connection() {
  static_cast<void>(close());
}

connection::halves connection::split() noexcept {
  tied_ = nullptr;
  return {.in = *this, .out = *this};
}

result<void> connection::close() noexcept {
  if (!held.is_open()) return {};
  if (!weft::detail::in_fiber()) return close_without_fiber();
  const result<void> flushed = with_timeout(gave_up_ ? longest_wait_for_peer : longest_last_flush,
                                            [this] { return flush(); });
  if (!flushed) {
    held.reset();
    return flushed;
  }
  // A drain looks like the end of the stream, though the peer may still send.
  if (!ended_ || draining()) await_peer(held, !buffered().empty());
  held.close();
  return {};
}

result<void> connection::close_without_fiber() noexcept {
  send_what_fits();
  const bool has_work = unsent() > 0 || has_queued(held, SIOCINQ) || has_queued(held, SIOCOUTQ);
  if (!write_error() && has_work && weft::detail::scheduler::current() != nullptr) {
    return close_in_another_fiber();
  }
  // A plain thread may block.
  const time_point give_up = deadline_after(gave_up_ ? longest_wait_for_peer : longest_last_flush);
  while (!write_error() && unsent() > 0 && now() < give_up) {
    block_briefly(held, POLLOUT);
    send_what_fits();
  }
  if (unsent() > 0 || write_error()) {
    held.reset();
    return write_error() ? write_error() : make_error_code(std::errc::timed_out);
  }
  if (has_work && !ended_) await_peer_on_plain_thread(held);
  held.close();
  return {};
}

result<void> connection::close_in_another_fiber() noexcept {
  // Until the fiber runs, a failure to start it must not look like an orderly end to the peer.
  static_cast<void>(held.reset_on_close(true));
  const duration patience = gave_up_ ? duration() : longest_last_flush;
  try {
    spawn_detached({.name = "closing a connection"},
                   [peer = std::move(held), output = take_unsent(), patience]() mutable {
                     static_cast<void>(peer.reset_on_close(false));
                     connection last(std::move(peer));
                     last.write(output);
                     static_cast<void>(with_timeout(patience, [&] { return last.flush(); }));
                     // If the runtime's stop cancels that flush, the output still gets one more
                     // second.
                     const shield regardless;
                     static_cast<void>(last.close());
                   });
    return {};
  } catch (const std::exception&) {
    held.close();
    return std::errc::not_enough_memory;
  }
}

bool draining() noexcept {
  return weft::detail::running_fiber("draining()").obeys->level() >=
         weft::detail::stop_level::drain;
}

}  // namespace weft::net
