// A client's connections, by core and by server.
//
// Each core has a part of its own, under a lock of its own. A request takes from the part of the
// core that it is on. It gives back to that same part, so the lock is contended only if its fiber
// has moved.
//
// A request holds a permit of its server for as long as it has a connection. It makes a new one
// only if none is idle, so the permits bound the idle connections too. While a part has idle ones,
// one fiber sleeps until the oldest expires.
#pragma once

#include <weft/core/detail/nursery.hpp>
#include <weft/core/detail/spin_lock.hpp>
#include <weft/core/once.hpp>
#include <weft/core/semaphore.hpp>
#include <weft/net/http/client.hpp>

#include <deque>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace weft::http::detail {

class connection_pool {
  struct idle_connection {
    std::unique_ptr<net::connection> peer;
    time_point expires;
  };

  struct server_part {
    explicit server_part(std::size_t most_connections) noexcept : room(most_connections) {}

    semaphore room;
    std::deque<idle_connection> idle;  // The oldest is first.
    std::size_t leases = 0;
  };

  using server_map = std::map<std::string, server_part>;

 public:
  /// The right to one connection to one server.
  class lease {
   public:
    lease(connection_pool& pool, const url& server);
    lease(const lease&) = delete;
    lease& operator=(const lease&) = delete;

    /// Resets the connection, unless it has been given back.
    ~lease();

    /// Drops any connection that it has, and gets another. Returns whether that has been used
    /// before.
    result<bool> acquire(bool may_reuse);

    [[nodiscard]] net::connection& peer() const noexcept { return *peer_; }

    /// Keeps the connection for a later request, or closes it if there are too many.
    void give_back() noexcept;

   private:
    result<bool> acquire_in_time(bool may_reuse);
    bool take_idle() noexcept;
    void drop() noexcept;

    connection_pool& pool_;
    const url& server_;
    unsigned core_;
    server_map::iterator entry_;
    std::optional<semaphore::permit> permit_;
    std::unique_ptr<net::connection> peer_;
  };

  explicit connection_pool(client_options chosen);
  connection_pool(const connection_pool&) = delete;
  connection_pool& operator=(const connection_pool&) = delete;
  ~connection_pool();

  const client_options options;

 private:
  struct alignas(weft::detail::cache_line) core_part {
    weft::detail::spin_lock lock;
    server_map servers;
    std::size_t idle = 0;
    bool has_reaper = false;
  };

  result<std::unique_ptr<net::connection>> connect(const url& server);
  void close_expired(core_part& part);

  std::vector<core_part> parts_;
  once<tls::client> usual_tls_;
  weft::detail::nursery reapers_{weft::detail::nursery::kind::shielded, "an http::client"};
};

}  // namespace weft::http::detail
