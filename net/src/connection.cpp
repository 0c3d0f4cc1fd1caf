#include <weft/net/connection.hpp>

#include <weft/core/cancellation.hpp>
#include <weft/core/detail/panic.hpp>
#include <weft/core/detail/require.hpp>
#include <weft/core/detail/wait.hpp>
#include <weft/core/spawn.hpp>
#include <weft/core/this_fiber.hpp>
#include "core/src/fiber/scheduler.hpp"
#include "reactor/src/io/socket_calls.hpp"

#include <poll.h>
#include <array>

namespace weft::net {
namespace {

constexpr duration longest_last_flush = std::chrono::seconds(30);
constexpr duration longest_wait_for_peer = std::chrono::seconds(1);

/// Input that meets a closed socket is answered with a reset, which destroys output that is still
/// on its way. So this waits for a peer that is sending to finish, and for any other to
/// acknowledge.
void await_peer(socket& peer, bool peer_is_sending) noexcept {
  const auto must_wait = [&] { return peer_is_sending || peer.has_unacknowledged(); };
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
  std::array<char, 2048> discarded;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  const time_point give_up = deadline_after(longest_wait_for_peer);
  while ((peer.has_unread() || peer.has_unacknowledged()) && now() < give_up) {
    block_briefly(peer, POLLIN);
    const ssize_t count =
        ::recv(peer.native_handle(), discarded.data(), discarded.size(), MSG_DONTWAIT);
    if (count == 0 || (count < 0 && last_os_error() != std::errc::operation_would_block)) return;
  }
}

}  // namespace

transport& detail::transport_stack::link() noexcept {
  transport* top = own ? own.get() : &held;
  for (const std::unique_ptr<layer>& each : stacked) each->below_ = std::exchange(top, each.get());
  return *top;
}

connection::connection(transport_stack parts) noexcept
    : transport_stack(std::move(parts)), buffered_reader(held), buffered_writer(held) {
  source_ = target_ = &link();
  tied_ = this;
}

connection::connection(net::socket peer) noexcept
    : connection(transport_stack{.held = std::move(peer)}) {}

connection::connection(std::unique_ptr<transport> peer) noexcept
    : connection(transport_stack{.own = std::move(peer)}) {}

connection::connection(net::socket peer, detail::accepted_tag tag) noexcept
    : connection(std::move(peer)) {
  grace_ends_ = tag.grace_ends;
}

connection::~connection() {
  static_cast<void>(close());
}

connection::halves connection::split() noexcept {
  tied_ = nullptr;
  return {.in = *this, .out = *this};
}

void connection::add_layer(std::unique_ptr<layer> top) {
  if (!buffered().empty() || unsent() > 0) {
    weft::detail::panic("add_layer() with bytes in a buffer: flush, and give the layer the input");
  }
  stacked.push_back(std::move(top));
  source_ = target_ = &link();
}

std::span<const std::unique_ptr<layer>> connection::layers() const noexcept {
  return stacked;
}

bool connection::is_open() const noexcept {
  return own ? target_ != &held : held.is_open();
}

void connection::close_at_once() noexcept {
  held.close();
  if (own) source_ = target_ = &held;
}

void connection::reset() noexcept {
  if (own && is_open()) own->abandon();
  static_cast<void>(held.reset_on_close(true));
  close_at_once();
}

result<void> connection::close() noexcept {
  if (!is_open()) return {};
  if (!weft::detail::in_fiber()) return close_without_fiber();
  const time_point give_up = deadline_after(gave_up_ ? longest_wait_for_peer : longest_last_flush);
  if (const result<void> flushed = with_deadline(give_up, [this] { return flush(); }); !flushed) {
    reset();
    return flushed;
  }
  // A drain looks like the end of the stream, though the peer may still send.
  const bool may_send = held.is_open() && (!ended_ || draining());
  const bool is_sending = may_send && (!buffered().empty() || held.has_unread());
  // This is decided before a layer adds its last words, which are not worth waiting for.
  const bool must_wait = is_sending || (may_send && held.has_unacknowledged());
  if (must_wait || !is_bare_socket()) {
    const auto ended = with_deadline(give_up, [this] { return stream().shutdown_write(); });
    if (ended && must_wait) await_peer(held, is_sending);
  }
  close_at_once();
  return {};
}

result<void> connection::close_without_fiber() noexcept {
  send_what_fits();
  const bool has_work =
      unsent() > 0 || !is_bare_socket() || held.has_unread() || held.has_unacknowledged();
  if (!write_error() && has_work && weft::detail::scheduler::current() != nullptr) {
    return close_in_another_fiber();
  }
  if (held.native_handle() >= weft::detail::first_simulated_descriptor) {
    close_at_once();  // The network could not go on while this thread waited for it.
    return write_error();
  }
  // A plain thread may block.
  const time_point give_up = deadline_after(gave_up_ ? longest_wait_for_peer : longest_last_flush);
  while (!write_error() && unsent() > 0 && now() < give_up) {
    block_briefly(held, POLLOUT);
    send_what_fits();
  }
  if (unsent() > 0 || write_error()) {
    reset();
    return write_error() ? write_error() : make_error_code(std::errc::timed_out);
  }
  if (has_work && stream().shutdown_write() && !ended_) await_peer_on_plain_thread(held);
  close_at_once();
  return {};
}

result<void> connection::close_in_another_fiber() noexcept {
  // Until the fiber runs, a failure to start it must not look like an orderly end to the peer.
  static_cast<void>(held.reset_on_close(true));
  const duration patience = gave_up_ ? duration() : longest_last_flush;
  source_ = target_ = &held;
  try {
    spawn_detached({.name = "closing a connection"},
                   [parts = std::move(static_cast<transport_stack&>(*this)), output = take_unsent(),
                    patience]() mutable {
                     static_cast<void>(parts.held.reset_on_close(false));
                     connection last(std::move(parts));
                     last.adopt_unsent(std::move(output));
                     static_cast<void>(with_timeout(patience, [&] { return last.flush(); }));
                     // If the runtime's stop cancels that flush, the output still gets one more
                     // second.
                     const shield regardless;
                     static_cast<void>(last.close());
                   });
    return {};
  } catch (const std::exception&) {
    return std::errc::not_enough_memory;
  }
}

bool draining() noexcept {
  return weft::detail::running_fiber("draining()").obeys->level() >=
         weft::detail::stop_level::drain;
}

}  // namespace weft::net
