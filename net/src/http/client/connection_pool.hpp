// A client's connections, by core and by server.
//
// Each core has a part of its own, under a lock of its own. A request takes from the part of the
// core that it is on. It gives back to that same part, so the lock is contended only if its fiber
// has moved.
//
// A request holds a permit of its server for as long as it has a connection. It makes a new one
// only if none is idle, so the permits bound the idle connections too. While a part has idle ones,
// one fiber sleeps until the oldest expires.
//
// An HTTP/2 connection is *shared*: any number of requests use it at once, each with its permit. It
// has a fiber of its own, which takes it off the list at its end. Unless a server is known to speak
// only HTTP/1.1, one request at a time connects to it, and the others then share that connection.
#pragma once

#include <weft/core/detail/nursery.hpp>
#include <weft/core/detail/spin_lock.hpp>
#include <weft/core/mutex.hpp>
#include <weft/core/once.hpp>
#include <weft/core/semaphore.hpp>
#include <weft/net/http/client.hpp>
#include "net/src/http/h2/client_link.hpp"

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

    [[nodiscard]] bool is_unused() const noexcept {
      return leases == 0 && idle.empty() && links == 0;
    }

    semaphore room;
    mutex connecting;
    std::vector<std::shared_ptr<h2::client_link>> shared;
    std::size_t links = 0;  // those, and any that are being set up
    bool has_chosen_http1 = false;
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

    /// It has one of these two.
    [[nodiscard]] net::connection& peer() const noexcept { return *peer_; }
    [[nodiscard]] const std::shared_ptr<h2::client_link>& shared() const noexcept {
      return shared_;
    }

    /// Keeps the connection for a later request, or closes it if there are too many.
    void give_back() noexcept;

   private:
    result<bool> acquire_in_time(bool may_reuse);
    bool take_existing(bool may_reuse) noexcept;
    bool take_idle() noexcept;
    [[nodiscard]] bool may_be_http2() noexcept;
    result<void> share(std::unique_ptr<net::connection> made);
    void drop() noexcept;

    connection_pool& pool_;
    const url& server_;
    unsigned core_;
    server_map::iterator entry_;
    std::optional<semaphore::permit> permit_;
    std::unique_ptr<net::connection> peer_;
    std::shared_ptr<h2::client_link> shared_;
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
    std::size_t links = 0;
    bool has_reaper = false;
  };

  result<std::unique_ptr<net::connection>> connect(const url& server);
  void close_expired(core_part& part);

  std::vector<std::string> protocols_;  // for ALPN
  std::vector<core_part> parts_;
  once<tls::client> usual_tls_;
  weft::detail::nursery fibers_{weft::detail::nursery::kind::shielded, "an http::client"};
};

}  // namespace weft::http::detail
