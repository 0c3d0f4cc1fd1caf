// One socket of the simulated network, and the requests that wait for it.
#pragma once

#include <weft/reactor/detail/io_request.hpp>
#include "reactor/src/sim/network/endpoint.hpp"
#include "reactor/src/sim/network/wires.hpp"

#include <deque>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace weft::detail {

class simulated_stream;

class socket_watcher {
 public:
  /// The request is no longer watched, and may succeed if it is tried again.
  virtual void becomes_ready(io_request& request) noexcept = 0;

 protected:
  ~socket_watcher() = default;
};

struct simulated_socket {
  struct datagram {
    std::string bytes;
    endpoint sender;
  };

  struct watch {
    io_request* request;
    socket_watcher* watcher;
  };

  /// As `poll` would give them.
  [[nodiscard]] unsigned events() const noexcept;

  /// Tells the watchers whose requests could now go on.
  void notify() noexcept;

  [[nodiscard]] int option(int level, int name) const noexcept;

  /// The socket of `host` that gets what is sent to `target`, if there is one.
  static simulated_socket* bound_for(wires& between, const network_host& host, int type,
                                     const endpoint& target);

  network_host* host = nullptr;
  const void* owner = nullptr;  ///< The runtime that made it.
  int family = AF_INET;
  int type = SOCK_STREAM;
  std::optional<endpoint> local{};
  std::map<std::pair<int, int>, int> options{};
  bool is_severed = false;  ///< Its program has been killed, and only its number is left.

  bool is_listening = false;
  std::deque<std::shared_ptr<simulated_stream>> backlog{};

  std::shared_ptr<simulated_stream> stream{};
  unsigned side = 0;

  std::deque<datagram> datagrams{};
  std::size_t datagram_bytes = 0;

  std::vector<watch> watches{};
};

}  // namespace weft::detail
