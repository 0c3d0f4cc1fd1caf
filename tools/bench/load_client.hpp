// A closed-loop client on plain sockets and epoll, so that its cost does not move with weft's.
#pragma once

#include <weft/core/time.hpp>
#include <weft/reactor/descriptor.hpp>
#include "traffic.hpp"

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace weft::bench {

/// One that nothing is bound to just now.
std::uint16_t free_loopback_port();

/// Empty if nothing listens there.
descriptor connect_to_loopback(std::uint16_t port);

/// Each connection has one batch in flight. The members return with every request answered, and
/// throw after a wrong reply, a closed connection or ten seconds of silence.
class load_client {
 public:
  load_client(std::uint16_t port, unsigned connections, const traffic& kind);

  /// Sends the traffic's preparation.
  void prepare();

  /// Returns how many requests were answered.
  std::uint64_t run_for(duration length);

 private:
  struct link {
    descriptor socket;
    std::string input{};
    unsigned awaited = 0;
    std::optional<tools::tls_filter> tls{};
  };

  /// Gives the next batch, or null when no more should be sent.
  using batch_source = std::function<const std::string*()>;

  void exchange(const batch_source& next);
  void connect(link& anew);
  bool send_batch(link& to, const std::string* batch);
  void send_whole(const link& to, std::string_view bytes);
  void receive_replies(link& from);

  const traffic& traffic_;
  std::uint16_t port_;
  descriptor poller_;
  std::vector<link> links_;
  std::vector<char> buffer_;
};

}  // namespace weft::bench
