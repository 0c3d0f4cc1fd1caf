// A byte stream with a read buffer and a write buffer.
#pragma once

#include <weft/net/buffered_reader.hpp>
#include <weft/net/buffered_writer.hpp>
#include <weft/net/socket.hpp>
#include <weft/net/transport.hpp>

#include <atomic>
#include <memory>
#include <span>
#include <vector>

namespace weft::net {
namespace detail {

/// It is a base class, so that it is there before the buffers that refer to it.
struct transport_stack {
  /// Points each layer at what is below it, and returns the top.
  transport& link() noexcept;

  socket held{};
  std::unique_ptr<transport> own{};  ///< If set, it takes the place of the socket.
  std::vector<std::unique_ptr<layer>> stacked{};
};

struct accepted_tag {
  const std::atomic<time_point>* grace_ends;  ///< It is set before the drain begins.
};

}  // namespace detail

/// Output is flushed when a read would wait, and a failed write fails the next read. So a
/// request-reply loop has only its reads to check.
class connection : private detail::transport_stack, public buffered_reader, public buffered_writer {
 public:
  struct halves {
    buffered_reader& in;
    buffered_writer& out;
  };

  explicit connection(net::socket peer) noexcept;

  /// Makes a connection over a transport of your own. Its `socket()` is a closed one.
  explicit connection(std::unique_ptr<transport> peer) noexcept;

  /// `serve` uses this constructor. The server's drain ends this connection's idle reads.
  connection(net::socket peer, detail::accepted_tag tag) noexcept;

  /// Calls `close`, which may suspend.
  ~connection();

  /// Splits the connection so that one fiber can read while another writes. From then on, reads do
  /// not flush.
  halves split() noexcept;

  /// Undoes `split`, once only one fiber uses the connection again.
  void rejoin() noexcept { tied_ = this; }

  /// From now on, all bytes pass through `top`. Both buffers must be empty, so a layer does its
  /// handshake first, and takes over any input that is left.
  void add_layer(std::unique_ptr<layer> top);

  /// Gives the layers, from the lowest up.
  [[nodiscard]] std::span<const std::unique_ptr<layer>> layers() const noexcept;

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

  /// Closes at once and drops the output, so that the peer sees an error and not an end.
  void reset() noexcept;

  /// The transport under the buffers, with its layers. Use it to read or write without the buffers.
  [[nodiscard]] transport& stream() noexcept { return *target_; }

  /// The socket at the bottom, for its addresses and options. Bytes that are written to it bypass
  /// TLS and any other layer.
  [[nodiscard]] net::socket& socket() noexcept { return held; }
  [[nodiscard]] const net::socket& socket() const noexcept { return held; }

  /// False if it was made over a transport of your own.
  [[nodiscard]] bool has_socket() const noexcept { return !own; }

 private:
  explicit connection(transport_stack parts) noexcept;

  [[nodiscard]] bool is_open() const noexcept;
  [[nodiscard]] bool is_bare_socket() const noexcept { return !own && stacked.empty(); }
  void close_at_once() noexcept;
  result<void> close_without_fiber() noexcept;
  result<void> close_in_another_fiber() noexcept;
};

/// Whether the calling fiber should finish the request in hand and take no other: its server is
/// draining, or it has been cancelled.
bool draining() noexcept;

}  // namespace weft::net
