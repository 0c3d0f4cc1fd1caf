// A connection to the server. It uses a plain socket, so that weft is not used to measure itself.
#pragma once

#include <weft/net/address.hpp>
#include <weft/reactor/descriptor.hpp>
#include "compare/load/load.hpp"
#include "compare/load/wire.hpp"

#include <deque>
#include <optional>
#include <string>
#include <string_view>

namespace weft::compare {

/// Whether a connection to `server` can be made.
bool accepts_connections(const net::address& server);

/// Requests may be pipelined, or with HTTP/2 be streams. Any member function that talks to the
/// server throws if the server misbehaves.
class client {
 public:
  /// Blocks until it is connected. `offered` must outlive it.
  client(const net::address& server, const load& offered);

  /// Begins a new connection in place of the present one, and does not wait for it.
  void reconnect();

  /// Never blocks. Bytes that the kernel does not take at once are queued until `send_queued` is
  /// called.
  void send(std::string_view bytes);
  void send_queued();
  [[nodiscard]] bool has_queued() const noexcept { return !outgoing_.empty(); }

  /// For HTTP/2, this takes the place of `send`. The reply will have `tag`.
  void send_stream(const planned_request& request, std::size_t tag);

  /// Reads what has arrived, without blocking.
  void receive();
  [[nodiscard]] bool has_received() const noexcept { return taken_ < incoming_.size(); }

  /// Whether `receive` has found that the server has ended the connection.
  [[nodiscard]] bool has_ended() const noexcept { return ended_; }

  /// A server may end a connection between replies, as many do after some number of them. This
  /// throws if it has ended this one without any.
  void require_progress() const;

  /// Returns the next reply, whose text is valid until the next `receive`.
  reply take_reply(const request_class& asked);

  /// For HTTP/2, this takes the place of `take_reply`. Replies come in any order.
  std::optional<tools::http2_reply> take_stream();

  /// Sends one request and returns its reply, or with HTTP/2 its body. Blocks for up to ten
  /// seconds.
  std::string exchange(const planned_request& request);

  [[nodiscard]] int fd() const noexcept { return socket_.get(); }

 private:
  void greet();
  void send_frames();

  /// Returns what `exchange` does, once it has arrived.
  std::optional<std::string> take_text(const request_class& asked);

  /// False until the replies to the whole greeting have arrived.
  [[nodiscard]] bool take_greetings();

  net::address server_;
  const load* offered_;
  descriptor socket_;
  std::optional<tools::tls_filter> tls_;
  std::optional<tools::http2_filter> http2_;
  std::deque<tools::http2_reply> finished_streams_;
  std::string outgoing_;
  std::string incoming_;
  std::size_t taken_ = 0;
  std::size_t greetings_answered_ = 0;
  bool has_answered_ = false;
  bool ended_ = false;
};

}  // namespace weft::compare
