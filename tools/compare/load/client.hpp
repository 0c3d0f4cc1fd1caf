// A connection on a plain socket, so that the runtime under test is not also the instrument.
#pragma once

#include <weft/net/address.hpp>
#include <weft/reactor/descriptor.hpp>
#include "compare/load/load.hpp"

#include <string>
#include <string_view>

namespace weft::compare {

/// Requests may be pipelined. Everything throws if the server misbehaves.
class client {
 public:
  explicit client(const net::address& server);

  /// Never blocks: what the kernel does not take waits for `send_queued`.
  void send(std::string_view bytes);
  void send_queued();
  [[nodiscard]] bool has_queued() const noexcept { return !outgoing_.empty(); }

  /// Reads what has arrived, without blocking.
  void receive();
  [[nodiscard]] bool has_received() const noexcept { return taken_ < incoming_.size(); }

  /// The next reply, or nothing if it is not all there. Valid until the next `receive`.
  std::string_view take_reply(protocol spoken, const request_class& asked);

  /// One whole exchange. Blocks for up to ten seconds.
  std::string_view exchange(const load& offered, const planned_request& request);

  [[nodiscard]] int fd() const noexcept { return socket_.get(); }

 private:
  descriptor socket_;
  std::string outgoing_;
  std::string incoming_;
  std::size_t taken_ = 0;
};

}  // namespace weft::compare
