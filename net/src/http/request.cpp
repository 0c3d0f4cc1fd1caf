#include <weft/net/http/request.hpp>

#include <weft/core/detail/require.hpp>
#include "net/src/http/body_stream.hpp"
#include "net/src/http/target.hpp"
#include "net/src/http/text.hpp"

#include <fmt/core.h>

#include <stdexcept>

namespace weft::http {

std::string_view request::path() const noexcept {
  return detail::split_target(parts_.target).path;
}

std::optional<std::string> request::query(std::string_view name) const {
  std::string_view rest = detail::split_target(parts_.target).query;
  while (!rest.empty()) {
    std::string_view pair = detail::cut(rest, '&');
    if (detail::decoded(detail::cut(pair, '='), ' ') == name) return detail::decoded(pair, ' ');
  }
  return std::nullopt;
}

const std::string& request::body() const {
  if (parts_.stream != nullptr)
    throw std::logic_error("this route streams the body: call read_body()");
  return parts_.body;
}

body_piece request::read_body() const {
  weft::detail::require_fiber("request::read_body()");
  if (parts_.stream != nullptr) return parts_.stream->read();
  if (std::exchange(parts_.has_given_body, true) || parts_.body.empty()) return std::nullopt;
  return std::string_view(parts_.body);
}

bool request::body_has_failed() const noexcept {
  return parts_.stream != nullptr && parts_.stream->failure().has_value();
}

bool request::asks_to_upgrade(std::string_view protocol) const noexcept {
  return is_http11() && detail::lists(headers(), "Connection", "upgrade") &&
         detail::lists(headers(), "Upgrade", protocol);
}

const std::string& request::parameter(std::string_view name) const {
  for (const field& each : parts_.parameters) {
    if (each.name == name) return each.value;
  }
  throw std::out_of_range(fmt::format("the route's pattern has no {{{}}}", name));
}

}  // namespace weft::http
