// A socket with a buffer each way.
#pragma once

#include <weft/net/buffered_reader.hpp>
#include <weft/net/buffered_writer.hpp>
#include <weft/net/socket.hpp>

namespace weft::net {
namespace detail {

/// A base class, so that the socket is there before the buffers that refer to it.
struct socket_holder {
  socket held;
};

struct accepted_tag {};

}  // namespace detail

/// Output is flushed when a read would wait, and a failed write fails the next read. So a
/// request-reply loop has only its reads to check.
class connection : private detail::socket_holder, public buffered_reader, public buffered_writer {
 public:
  struct halves {
    buffered_reader& in;
    buffered_writer& out;
  };

  explicit connection(net::socket peer) noexcept;

  /// For `serve`, whose drain ends this connection's idle reads.
  connection(net::socket peer, detail::accepted_tag tag) noexcept;

  /// Calls `close`, which may suspend.
  ~connection();

  /// For one fiber that reads and another that writes. From now on reads do not flush.
  halves split() noexcept;

  /// Flushes and closes. The flush gets 30 seconds, or one if the flush before it had been given
  /// up; if it fails, the connection is reset. Closing over input that was never read would reset
  /// it too and could destroy the reply, so it waits up to a second for a peer that is still
  /// sending to finish, and for any other to acknowledge the output. Reads and writes by other
  /// fibers must have ended: to interrupt them, use `socket().close()`.
  ///
  /// In shard context, a detached fiber does whatever of this would have to wait. A plain thread is
  /// blocked for the flush.
  result<void> close() noexcept;

  [[nodiscard]] net::socket& socket() noexcept { return held; }

 private:
  result<void> close_without_fiber() noexcept;
  result<void> close_in_another_fiber() noexcept;
};

/// Whether the calling fiber should finish the request in hand and take no other: its server is
/// draining, or it has been cancelled.
bool draining() noexcept;

}  // namespace weft::net
