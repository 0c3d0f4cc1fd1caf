// Sends the frames of one WebSocket, for any number of fibers.
//
// `turn_` lets one fiber write at a time. The receiving fiber must not wait for it to send a ping
// or a pong: a sender may be stuck until the client reads, and the client until this side does. So
// it leaves the frame in a pending string, and sends it only if the turn is free. Whoever gives up
// the turn looks at those afterwards. One of the two thus finds both the frame and a free turn.
#pragma once

#include <weft/core/detail/spin_lock.hpp>
#include <weft/core/mutex.hpp>
#include <weft/net/buffered_writer.hpp>
#include "net/src/http/websocket/frames.hpp"

#include <string>

namespace weft::http::detail {

class frame_sender {
 public:
  frame_sender(net::buffered_writer& client, duration patience) noexcept
      : client_(client), patience_(patience) {}

  /// After a close frame, it fails with `errc::closed`.
  result<void> send(opcode kind, std::string_view payload);

  /// Sends a ping or a pong soon, in place of any earlier one that is still waiting.
  void send_soon(opcode kind, std::string_view payload);

  /// It hardly waits, since a full socket may stay full until this side reads. It returns whether
  /// it should be called again for that reason.
  bool send_pending();

 private:
  net::buffered_writer& client_;
  duration patience_;
  mutex turn_;
  bool has_closed_ = false;  // `turn_` guards it.

  weft::detail::spin_lock pending_lock_;
  std::string pending_ping_;
  std::string pending_pong_;
  bool is_flush_pending_ = false;
};

}  // namespace weft::http::detail
