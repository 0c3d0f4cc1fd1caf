// A connection to the server. It uses a plain socket, so that weft is not used to measure itself.
#pragma once

#include <weft/net/address.hpp>
#include <weft/reactor/descriptor.hpp>
#include "compare/load/load.hpp"
#include "compare/load/wire.hpp"

#include <optional>
#include <string>
#include <string_view>

namespace weft::compare {

/// Whether a connection to `server` can be made.
bool accepts_connections(const net::address& server);

/// Requests may be pipelined. Any member function that talks to the server throws if the server
/// misbehaves.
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

  /// Sends one request and returns its reply. Blocks for up to ten seconds.
  std::string_view exchange(const planned_request& request);

  [[nodiscard]] int fd() const noexcept { return socket_.get(); }

 private:
  void greet();

  /// False until the replies to the whole greeting have arrived.
  [[nodiscard]] bool take_greetings();

  net::address server_;
  const load* offered_;
  descriptor socket_;
  std::optional<tools::tls_filter> tls_;
  std::string outgoing_;
  std::string incoming_;
  std::size_t taken_ = 0;
  std::size_t greetings_answered_ = 0;
  bool has_answered_ = false;
  bool ended_ = false;
};

}  // namespace weft::compare
