// The admin endpoint's thread and socket.
//
// It is an HTTP server on a small runtime of its own, and asks nothing of the program's cores. So
// it answers while they are stuck, before they have started, and while they stop.
#pragma once

#include <weft/net/address.hpp>
#include <weft/reactor/command_line.hpp>
#include <weft/reactor/runtime.hpp>

namespace weft::admin {

class server {
 public:
  /// Returns once it listens, and has said where on standard error. Throws `std::system_error` if
  /// it cannot. `subject` must outlive it.
  server(const runtime& subject, const admin_options& options);

  [[nodiscard]] const net::address& address() const noexcept { return address_; }

 private:
  net::address address_;
  runtime own_core_;
};

}  // namespace weft::admin
