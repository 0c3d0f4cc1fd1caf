// Cancels a handler whose client has gone while its response streams.
//
// A connection's handlers obey a cancel node of this object's. It lasts for the whole connection,
// so it also reaches the fibers that a handler started before it began to stream.
#pragma once

#include <weft/core/cancellation.hpp>
#include <weft/core/detail/cancel_node.hpp>
#include <weft/core/detail/wait.hpp>
#include <weft/core/spawn.hpp>
#include <weft/net/socket.hpp>

#include <optional>

namespace weft::http::detail {

/// The connection's fiber makes and destroys it.
class reset_watch {
 public:
  explicit reset_watch(const net::socket& client)
      : client_(client), node_(open_node()), obeying_(std::in_place, node_) {}
  reset_watch(const reset_watch&) = delete;
  reset_watch& operator=(const reset_watch&) = delete;
  ~reset_watch() {
    end();
    obeying_.reset();
    node_.close();
  }

  /// Whichever fiber writes the response calls this. With `any_end`, a client that has only
  /// finished sending counts as gone too.
  void begin(bool any_end) {
    // The watcher must outlast that fiber and its deadline.
    const weft::detail::cancel_override of_connection(node_);
    const weft::detail::deadline_override unlimited(never);
    watcher_ = spawn({.name = "watching a client"}, [this, any_end] {
      if (any_end ? client_.wait_until_peer_leaves() : client_.wait_for_reset()) cancel_handler();
    });
  }

  void cancel_handler() noexcept { node_.raise(weft::detail::stop_level::cancel); }

  void end() noexcept {
    if (watcher_.joinable()) watcher_ = {};
  }

 private:
  static weft::detail::cancel_node& open_node() {
    weft::detail::fiber_record& self = weft::detail::running_fiber("http::serve_connection()");
    return weft::detail::cancel_node::open(*self.obeys, &self, false);
  }

  const net::socket& client_;
  weft::detail::cancel_node& node_;
  std::optional<weft::detail::cancel_override> obeying_;
  task<> watcher_;
};

}  // namespace weft::http::detail
