#include <weft/net/resolve.hpp>

#include <weft/core/detail/waiter_list.hpp>
#include "net/src/host_and_port.hpp"
#include "net/src/lookup_threads.hpp"

namespace weft::net {

result<std::vector<address>> resolve(std::string_view text) {
  const auto literal = address::parse(text);
  if (literal) return std::vector{*literal};
  const auto name = detail::split_host_port(text);
  // The resolver would take a mistyped "10.0.1" for 10.0.0.1, and no name has a colon.
  if (!name || name->host.find_first_not_of("0123456789.") == std::string::npos ||
      name->host.find(':') != std::string::npos) {
    return literal.error();
  }
  const auto allowed = weft::detail::begin_operation("resolve(), or listen() with a host name,");
  return allowed ? detail::look_up(*name) : allowed.error();
}

}  // namespace weft::net
