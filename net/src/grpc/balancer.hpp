// A gRPC client's connections, by core and by address.
//
// Each core has a part of its own, under a lock of its own, so calls on different cores share
// nothing. A call takes the next address in turn that has a connection with room. For each that it
// passes over, it starts a fiber that connects, unless one is under way or the address is resting.
// So no timer runs while no calls are made. That fiber then serves the connection until it ends.
#pragma once

#include <weft/core/detail/nursery.hpp>
#include <weft/core/spawn.hpp>
#include <weft/net/grpc/client.hpp>
#include "net/src/http/h2/client_link.hpp"

#include <atomic>
#include <memory>
#include <string>
#include <vector>

namespace weft::grpc::detail {

class balancer {
 public:
  struct target {
    std::string address;
    std::string authority;
    std::string host;  // the name that its certificate must have
  };

  struct choice {
    std::shared_ptr<http::detail::h2::client_link> link;
    const target* where = nullptr;
  };

  balancer(const std::vector<std::string>& addresses, client_options chosen);

  /// Unless `waits_for_ready`, it fails once every address is resting or has just failed.
  /// Whoever sets `is_cancelled` during the call must then call `wake_choosers`.
  result<choice> choose(bool waits_for_ready, const std::atomic<bool>& is_cancelled);
  void wake_choosers() noexcept;

  const client_options options;

 private:
  using link_pointer = std::shared_ptr<http::detail::h2::client_link>;

  struct endpoint {
    std::vector<link_pointer> links;
    bool is_connecting = false;
    time_point began_connecting{};
    time_point rests_until{};
    duration backoff{};  // It is 0 unless the last try has failed.
    std::error_code failure;
  };

  struct alignas(weft::detail::cache_line) core_part {
    weft::detail::spin_lock lock;
    std::vector<endpoint> endpoints;
    std::size_t next = 0;
    weft::detail::waiter_list waiting;  // for a try to end
  };

  void start_connecting(unsigned core, std::size_t index, time_point present);
  void keep_link(core_part& part, std::size_t index) noexcept;
  weft::result<link_pointer> connect(const target& where);
  weft::result<link_pointer> try_link(const target& where, task<>& serving) noexcept;
  void note_outcome(core_part& part, std::size_t index, const weft::result<link_pointer>& made);
  [[nodiscard]] status unreachable(const core_part& part) const;

  std::vector<target> targets_;
  std::vector<core_part> parts_;
  weft::detail::nursery fibers_{weft::detail::nursery::kind::shielded, "a grpc::client"};
};

}  // namespace weft::grpc::detail
