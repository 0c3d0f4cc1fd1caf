// Keeps web pages away from the admin endpoint.
//
// A page that an operator has open can make the browser send requests to any address that the
// operator can reach. A browser marks most of those with headers that the page cannot remove. The
// others come from a page whose own host name has been made to resolve to the endpoint, which is
// called DNS rebinding. They carry that name as their Host, and it must be one that its owner could
// register in the public DNS.
#pragma once

#include <weft/net/address.hpp>
#include <weft/net/http/request.hpp>
#include <weft/reactor/command_line.hpp>

#include <set>
#include <string>
#include <string_view>

namespace weft::admin {

class browser_guard {
 public:
  browser_guard(const admin_options& options, const net::address& local);

  /// Says why the request is refused. It is empty if the request may be answered.
  [[nodiscard]] std::string objection_to(const http::request& request) const;

 private:
  [[nodiscard]] bool is_own_host(std::string_view host_header) const;

  std::set<std::string> names_;
  bool has_host_names_;  // No browser can reach a Unix socket.
};

}  // namespace weft::admin
