// A connection to the server. It uses a plain socket, so that weft is not used to measure itself.
#pragma once

#include <weft/net/address.hpp>
#include <weft/reactor/descriptor.hpp>
#include "compare/load/load.hpp"

#include <string>
#include <string_view>

namespace weft::compare {

/// Requests may be pipelined. Any member function that talks to the server throws if the server
/// misbehaves.
class client {
 public:
  explicit client(const net::address& server);

  /// Never blocks. Bytes that the kernel does not take at once are queued until `send_queued` is
  /// called.
  void send(std::string_view bytes);
  void send_queued();
  [[nodiscard]] bool has_queued() const noexcept { return !outgoing_.empty(); }

  /// Reads what has arrived, without blocking.
  void receive();
  [[nodiscard]] bool has_received() const noexcept { return taken_ < incoming_.size(); }

  /// Returns the next reply, or an empty view if it has not all arrived. The view is valid until
  /// the next `receive`.
  std::string_view take_reply(protocol spoken, const request_class& asked);

  /// Sends one request and returns its reply. Blocks for up to ten seconds.
  std::string_view exchange(const load& offered, const planned_request& request);

  [[nodiscard]] int fd() const noexcept { return socket_.get(); }

 private:
  descriptor socket_;
  std::string outgoing_;
  std::string incoming_;
  std::size_t taken_ = 0;
};

}  // namespace weft::compare
