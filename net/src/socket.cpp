#include <weft/net/socket.hpp>

#include <weft/core/cancellation.hpp>
#include <weft/core/detail/require.hpp>
#include <weft/core/this_fiber.hpp>
#include <weft/net/resolve.hpp>
#include "reactor/src/io/socket_calls.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <algorithm>
#include <array>
#include <cstring>

namespace weft::net {

using namespace std::chrono_literals;
using weft::detail::io_kind;
using weft::detail::io_request;
using weft::detail::socket_calls;
using weft::detail::stop_level;

namespace {

/// If nothing listens on a local port, the kernel may pick that very port for the caller's end, and
/// TCP then joins the socket to itself.
bool is_connected_to_itself(const socket& client, const address& wanted) noexcept {
  if (wanted.family() == AF_UNIX) return false;
  const auto local = client.local_address();
  if (!local || local->port() != wanted.port()) return false;
  const auto peer = client.peer_address();
  return peer && *peer == *local;
}

}  // namespace

result<socket> socket::adopt(descriptor&& fd) noexcept {
  if (const auto prepared = prepare_adoption(fd, SOCK_STREAM); !prepared) return prepared.error();
  return socket(std::move(fd));
}

result<socket> socket::open_stream(const address& kind) noexcept {
  auto fd = open(kind, SOCK_STREAM);
  if (!fd) return fd.error();
  socket opened(std::move(*fd));
  if (kind.family() != AF_UNIX) {
    if (const auto set = opened.set_option(IPPROTO_TCP, TCP_NODELAY, 1); !set) return set.error();
  }
  return opened;
}

void socket::time_arrivals() noexcept {
  const auto family = option(SOL_SOCKET, SO_DOMAIN);
  has_stamps_ = family && *family != AF_UNIX && set_option(SOL_SOCKET, SO_TIMESTAMPNS, 1);
  arrived_ = now();
}

result<std::size_t> socket::receive_timed(std::span<char> buffer, bool expect_wait,
                                          stop_level stops_at) noexcept {
  iovec room{buffer.data(), buffer.size()};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(timespec))> control{};
  msghdr message{};
  message.msg_iov = &room;
  message.msg_iovlen = 1;
  // Control data on a Unix socket could bring descriptors, which nobody would close.
  if (has_stamps_) {
    message.msg_control = control.data();
    message.msg_controllen = control.size();
  }
  io_request request(io_kind::receive_message);
  request.events = POLLIN;
  request.expect_wait = expect_wait;
  request.data = &message;
  const time_point ready_before = ready_since();
  auto count = handle_.perform(request, stops_at);
  if (!count) return count;

  const cmsghdr* const stamp = CMSG_FIRSTHDR(&message);
  if (stamp == nullptr || stamp->cmsg_level != SOL_SOCKET || stamp->cmsg_type != SCM_TIMESTAMPNS) {
    arrived_ = ready_since() != ready_before ? ready_since() : now();
    return count;
  }
  timespec stamped{};
  std::memcpy(&stamped, CMSG_DATA(stamp), sizeof stamped);
  // The stamp is from the wall clock, which may have been set back since.
  const duration age = socket_calls::of(request.fd).wall_clock() -
                       std::chrono::seconds(stamped.tv_sec) - duration(stamped.tv_nsec);
  arrived_ = now() - std::max(age, duration());
  return count;
}

result<std::size_t> socket::receive(std::span<char> buffer, read_hints hints) noexcept {
  const stop_level stops_at = hints.ends_on_drain ? stop_level::drain : stop_level::cancel;
  io_request request(io_kind::receive);
  request.events = POLLIN;
  request.expect_wait = hints.expect_wait;
  request.data = buffer.data();
  request.size = buffer.size();
  auto count = arrived_ ? receive_timed(buffer, hints.expect_wait, stops_at)
                        : handle_.perform(request, stops_at);

  if (!count && hints.ends_on_drain && count.error() == std::errc::operation_canceled) {
    if (const auto allowed = check_cancelled(); !allowed) return allowed.error();
    // The server is draining, and the fiber is not cancelled. A request that has arrived is still
    // served.
    const result<int> taken = attempt(request);
    if (arrived_) arrived_ = now();
    count = static_cast<std::size_t>(taken ? *taken : 0);
  }
  if (count && *count == 0) return cause_of_end();
  return count;
}

std::error_code socket::cause_of_end() noexcept {
  // If the connection is gone, a write in progress is about to end and may learn why. Wait for it.
  while (writing_.value.load() == write_status::in_progress && !peer_address()) {
    if (const auto slept = sleep_for(50us); !slept) return slept.error();
  }
  const int lost = writing_.value.load();
  return lost > 0 ? std::error_code(lost, std::system_category()) : errc::end_of_stream;
}

result<std::size_t> socket::perform_send(io_request& request) noexcept {
  request.events = POLLOUT;
  if (writing_.value.load(std::memory_order_relaxed) > 0) return handle_.perform(request);
  writing_.value.store(write_status::in_progress, std::memory_order_relaxed);
  auto count = handle_.perform(request);
  // `request.outcome` holds the kernel's own error. EPIPE means that the peer had closed in good
  // order.
  const int failure = count ? 0 : -request.outcome;
  const bool lost = failure == ECONNRESET || failure == EHOSTUNREACH || failure == ENETUNREACH ||
                    (failure == ETIMEDOUT && check_cancelled());
  writing_.value.store(lost ? failure : 0, std::memory_order_relaxed);
  return count;
}

result<std::size_t> socket::send_without_waiting(std::string_view bytes) noexcept {
  io_request request(io_kind::send);
  request.data = const_cast<char*>(bytes.data());
  request.size = bytes.size();
  const result<int> sent = attempt(request);
  if (sent) return static_cast<std::size_t>(*sent);
  if (sent.error() == std::errc::operation_would_block || sent.error() == std::errc::interrupted)
    return 0U;
  return sent.error();
}

result<std::size_t> socket::send(std::string_view bytes) noexcept {
  io_request request(io_kind::send);
  request.data = const_cast<char*>(bytes.data());
  request.size = bytes.size();
  return perform_send(request);
}

result<std::size_t> socket::send_pieces(std::span<const std::string_view> pieces) noexcept {
  std::array<iovec, 64> vectors;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  msghdr message{};
  message.msg_iov = vectors.data();
  for (const std::string_view piece : pieces) {
    if (message.msg_iovlen == vectors.size()) break;
    if (!piece.empty())
      vectors[message.msg_iovlen++] = {const_cast<char*>(piece.data()), piece.size()};
  }
  io_request request(io_kind::send_message);
  request.data = &message;
  return perform_send(request);
}

result<void> socket::shutdown_write() noexcept {
  return system_call([](socket_calls& calls, int fd) { return calls.shutdown_write(fd); }).error();
}

/// A socket that is closed has every event.
bool socket::has_events(unsigned wanted) const noexcept {
  io_request request(io_kind::poll);
  request.events = wanted;
  return attempt(request).error() != std::errc::operation_would_block;
}

bool socket::has_unread() const noexcept {
  const auto bytes = system_call(
      [](socket_calls& calls, int fd) { return calls.bytes_in(fd, socket_calls::queue::unread); });
  return bytes && *bytes > 0;
}

bool socket::has_unacknowledged() const noexcept {
  const auto bytes = system_call([](socket_calls& calls, int fd) {
    return calls.bytes_in(fd, socket_calls::queue::unacknowledged);
  });
  return bytes && *bytes > 0;
}

bool socket::has_input() const noexcept {
  return has_events(POLLIN);
}

bool socket::peer_has_left() const noexcept {
  return has_events(POLLRDHUP);
}

result<void> socket::wait_until_peer_leaves() const noexcept {
  weft::detail::require_fiber("socket::wait_until_peer_leaves()");
  io_request request(io_kind::poll);
  request.events = POLLRDHUP;
  return handle_.perform(request).error();
}

result<void> socket::wait_for_reset() const noexcept {
  result<void> waited = wait_until_peer_leaves();
  // From now on a ring reports the peer's orderly end to every poll, so a reset is looked for.
  for (duration pause = 1ms; waited && !has_events(0);
       pause = std::min<duration>(2 * pause, 500ms)) {
    waited = sleep_for(pause);
  }
  return waited;
}

result<void> socket::reset_on_close(bool on) noexcept {
  const linger time{.l_onoff = on ? 1 : 0, .l_linger = 0};
  return system_call([&](socket_calls& calls, int fd) {
           return calls.set_option(fd, SOL_SOCKET, SO_LINGER, std::as_bytes(std::span(&time, 1)));
         })
      .error();
}

void socket::reset() noexcept {
  static_cast<void>(reset_on_close(true));
  close();
}

result<void> socket::connect_to(const address& peer) noexcept {
  const auto begin = [&] {
    return result<void>(system_call([&](socket_calls& calls, int fd) {
                          return calls.connect(fd, peer.native(), peer.native_size());
                        }).error());
  };
  result<void> begun = begin();
  // A Unix socket whose backlog is full gives no event when it has room again.
  while (begun.error() == std::errc::operation_would_block) {
    if (const auto slept = sleep_for(1ms); !slept) return slept;
    begun = begin();
  }
  if (begun.error() != std::errc::operation_in_progress) return begun;

  io_request writable(io_kind::poll);
  writable.events = POLLOUT;
  if (const auto ready = handle_.perform(writable); !ready) return ready.error();
  const auto failure = option(SOL_SOCKET, SO_ERROR);
  return failure ? std::error_code(*failure, std::system_category()) : failure.error();
}

result<socket> connect(const address& peer) noexcept {
  if (const auto allowed = weft::detail::begin_operation("net::connect()"); !allowed) {
    return allowed.error();
  }
  auto opened = socket::open_stream(peer);
  if (!opened) return opened;
  if (const auto connected = opened->connect_to(peer); !connected) return connected.error();
  if (is_connected_to_itself(*opened, peer)) {
    // A normal close would keep the port from the server that the caller is waiting for.
    opened->reset();
    return std::error_code(ECONNREFUSED, std::system_category());
  }
  return opened;
}

result<socket> connect(std::span<const address> candidates) noexcept {
  weft::detail::require_fiber("net::connect()");
  if (candidates.empty()) return std::errc::invalid_argument;
  for (; candidates.size() > 1; candidates = candidates.subspan(1)) {
    const duration share = (current_deadline() - now()) / std::ssize(candidates);
    auto connected =
        with_timeout(std::min<duration>(share, 5s), [&] { return connect(candidates[0]); });
    if (connected) return connected;
  }
  return connect(candidates[0]);
}

result<socket> connect(std::string_view peer) {
  weft::detail::require_fiber("net::connect()");
  const auto candidates = resolve(peer);
  if (!candidates) return candidates.error();
  return connect(*candidates);
}

}  // namespace weft::net
