#include <weft/net/connection.hpp>

#include <weft/core/cancellation.hpp>
#include <weft/core/detail/wait.hpp>

#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <array>

namespace weft::net {
namespace {

constexpr duration longest_last_flush = std::chrono::seconds(30);
constexpr duration longest_linger = std::chrono::seconds(1);

/// Whether a reset could still cost the peer something: it has sent bytes that were never read, so
/// closing would reset at once, or it has not acknowledged all of ours.
bool reset_would_hurt(const socket& peer) noexcept {
  const auto queued = [&](unsigned long queue) {
    int bytes = 0;
    return ::ioctl(peer.native_handle(), queue, &bytes) == 0 && bytes > 0;
  };
  return queued(SIOCINQ) || queued(SIOCOUTQ);
}

void wait_for_peer_to_finish(socket& peer) noexcept {
  if (!peer.shutdown_write()) return;
  with_timeout(longest_linger, [&] {
    std::array<char, 2048> discarded;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    while (peer.read_some(discarded)) {
    }
  });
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
  const result<void> flushed =
      with_timeout(gave_up_ ? longest_linger : longest_last_flush, [this] { return flush(); });
  if (!flushed) {
    held.reset();
    return flushed;
  }
  const bool peer_may_send = !ended_ || draining();
  if (peer_may_send && (!buffered().empty() || reset_would_hurt(held)))
    wait_for_peer_to_finish(held);
  held.close();
  return {};
}

bool draining() noexcept {
  return weft::detail::running_fiber("draining()").obeys->level() >=
         weft::detail::stop_level::drain;
}

}  // namespace weft::net
