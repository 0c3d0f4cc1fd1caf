// Just enough of an HTTP client, on plain sockets, so that the runtime under test is not also the
// instrument.
#pragma once

#include <weft/net/address.hpp>
#include <weft/reactor/descriptor.hpp>

#include <optional>
#include <string>
#include <string_view>

namespace weft::compare {

/// One connection. Requests may be pipelined. Everything throws if the server misbehaves.
class http_client {
 public:
  explicit http_client(const net::address& server);

  /// Never blocks: what the kernel does not take waits for `send_queued`.
  void send_get(std::string_view target);
  void send_queued();
  [[nodiscard]] bool has_queued() const noexcept { return !outgoing_.empty(); }

  /// Reads what has arrived, without blocking.
  void receive();

  /// The body of the next response, if all of it has been received.
  std::optional<std::string> next_response();

  /// One whole exchange. Blocks for up to five seconds.
  std::string get(std::string_view target);

  [[nodiscard]] int fd() const noexcept { return socket_.get(); }

 private:
  descriptor socket_;
  std::string outgoing_;
  std::string incoming_;
};

}  // namespace weft::compare
