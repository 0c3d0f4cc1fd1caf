#include <weft/net/endings.hpp>

#include <weft/core/detail/require.hpp>
#include <weft/core/select.hpp>

namespace weft::net {

detail::departure_watch::departure_watch(const connection& watched) {
  weft::detail::require_fiber("on_peer_left()");
  if (!watched.has_socket()) return;
  const socket& peer = watched.socket();
  // The other cases may always be ready, and the watcher would then never get to run.
  if (peer.peer_has_left()) {
    left.set();
    return;
  }
  watcher = spawn({.name = "watching a peer"}, [this, &peer] {
    const result<void> waited = peer.wait_until_peer_leaves();
    if (waited || waited.error() == errc::closed) left.set();
  });
}

result<void> wait_for_drain() {
  weft::detail::require_fiber("wait_for_drain()");
  return select(on_drain([] {}));
}

}  // namespace weft::net
