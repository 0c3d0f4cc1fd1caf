// Waiting for the two things that should end a long handler: its server drains, or its client
// leaves.
#pragma once

#include <weft/core/detail/select_case.hpp>
#include <weft/core/event.hpp>
#include <weft/core/spawn.hpp>
#include <weft/net/connection.hpp>

namespace weft::net {
namespace detail {

/// Has a fiber that sets `left` when the peer leaves.
struct departure_watch {
  explicit departure_watch(const connection& watched);

  event left;
  task<> watcher;
};

class departure_case : private departure_watch, public weft::detail::event_case {
 public:
  explicit departure_case(const connection& peer) : departure_watch(peer), event_case(left) {}
};

}  // namespace detail

/// Returns once the calling fiber's server drains. Like any wait, it fails if the fiber is
/// cancelled.
result<void> wait_for_drain();

/// The same as a case of `select`.
template <class F>
auto on_drain(F handler) {
  return weft::detail::handled_case<weft::detail::drain_case, F>(std::move(handler));
}

/// A case of `select` that happens when `socket::wait_until_peer_leaves` would return, or when the
/// connection is closed. Without a socket, it never happens.
template <class F>
auto on_peer_left(const connection& peer, F handler) {
  return weft::detail::handled_case<detail::departure_case, F>(std::move(handler), peer);
}

}  // namespace weft::net
