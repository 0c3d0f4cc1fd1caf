#include <weft/net/resolve.hpp>

#include <weft/core/cancellation.hpp>
#include <weft/core/channel.hpp>
#include <weft/core/spawn.hpp>
#include <weft/reactor/blocking.hpp>
#include "host_and_port.hpp"

#include <netdb.h>
#include <algorithm>
#include <memory>

namespace weft::net {
namespace {

using addresses = result<std::vector<address>>;

class resolver_category final : public std::error_category {
 public:
  [[nodiscard]] const char* name() const noexcept override { return "getaddrinfo"; }
  [[nodiscard]] std::string message(int code) const override { return ::gai_strerror(code); }
};

addresses look_up(const detail::host_and_port& name) {
  static const resolver_category category;
  addrinfo hints{};
  hints.ai_flags = AI_NUMERICSERV;
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* first = nullptr;
  const std::string port = std::to_string(name.port);
  const int status = ::getaddrinfo(name.host.c_str(), port.c_str(), &hints, &first);
  if (status != 0)
    return status == EAI_SYSTEM ? last_os_error() : std::error_code(status, category);

  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> list(first, ::freeaddrinfo);
  std::vector<address> found;
  for (const addrinfo* each = first; each != nullptr; each = each->ai_next) {
    const address next(each->ai_addr, each->ai_addrlen);
    if (std::ranges::find(found, next) == found.end()) found.push_back(next);
  }
  return found;
}

}  // namespace

addresses resolve(std::string_view text) {
  const auto literal = address::parse(text);
  if (literal) return std::vector{*literal};
  auto name = detail::split_host_port(text);
  // The resolver would take a mistyped "10.0.1" for 10.0.0.1.
  if (!name || name->host.find_first_not_of("0123456789.") == std::string::npos) {
    return literal.error();
  }
  if (const auto allowed =
          weft::detail::begin_operation("looking up a name for resolve() or listen()");
      !allowed) {
    return allowed.error();
  }

  // getaddrinfo cannot be interrupted, so it gets a fiber that borrows nothing from this one.
  auto answer = make_oneshot<addresses>();
  spawn_detached({.name = "resolver"},
                 [name = std::move(*name), tx = std::move(answer.tx)]() mutable {
                   tx.send(blocking([&] { return look_up(name); }));
                 });
  auto found = answer.rx.receive();
  return found ? std::move(*found) : addresses(found.error());
}

}  // namespace weft::net
