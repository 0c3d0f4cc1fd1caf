// A socket with a read buffer and a write buffer.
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

  /// `serve` uses this constructor. The server's drain ends this connection's idle reads.
  connection(net::socket peer, detail::accepted_tag tag) noexcept;

  /// Calls `close`, which may suspend.
  ~connection();

  /// Splits the connection so that one fiber can read while another writes. From then on, reads do
  /// not flush.
  halves split() noexcept;

  /// Flushes and closes. The flush may take 30 seconds, or one second if the previous flush timed
  /// out or was cancelled. If it fails, the connection is reset.
  ///
  /// Closing with unread input would also reset the connection, and could destroy the reply. So
  /// this waits up to a second for a peer that is still sending to finish, or for any other peer to
  /// acknowledge the output. Reads and writes by other fibers must have ended: to interrupt them,
  /// use `socket().close()`.
  ///
  /// In shard context, the steps that would have to wait are left to a detached fiber. On a plain
  /// thread, the call blocks.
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
