#include <weft/net/http/request.hpp>

#include <weft/core/detail/require.hpp>
#include "net/src/http/streamed_body.hpp"
#include "net/src/http/target.hpp"
#include "net/src/http/text.hpp"

#include <fmt/core.h>

#include <stdexcept>

namespace weft::http {

std::string_view request::path() const noexcept {
  return detail::split_target(target_).path;
}

std::optional<std::string> request::query(std::string_view name) const {
  std::string_view rest = detail::split_target(target_).query;
  while (!rest.empty()) {
    std::string_view pair = detail::cut(rest, '&');
    if (detail::decoded(detail::cut(pair, '='), ' ') == name) return detail::decoded(pair, ' ');
  }
  return std::nullopt;
}

const std::string& request::body() const {
  if (stream_ != nullptr) throw std::logic_error("this route streams the body: call read_body()");
  return body_;
}

body_piece request::read_body() const {
  weft::detail::require_fiber("request::read_body()");
  if (stream_ != nullptr) return stream_->read();
  if (std::exchange(has_given_body_, true) || body_.empty()) return std::nullopt;
  return std::string_view(body_);
}

bool request::body_has_failed() const noexcept {
  return stream_ != nullptr && stream_->failure().has_value();
}

bool request::asks_to_upgrade(std::string_view protocol) const noexcept {
  return http11_ && detail::lists(headers(), "Connection", "upgrade") &&
         detail::lists(headers(), "Upgrade", protocol);
}

const std::string& request::parameter(std::string_view name) const {
  for (const field& each : parameters_) {
    if (each.name == name) return each.value;
  }
  throw std::out_of_range(fmt::format("the route's pattern has no {{{}}}", name));
}

}  // namespace weft::http
