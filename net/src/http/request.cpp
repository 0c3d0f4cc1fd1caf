#include <weft/net/http/request.hpp>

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

std::optional<std::string_view> request::header(std::string_view name) const noexcept {
  for (const field& each : headers()) {
    if (detail::same_ignoring_case(each.name, name)) return each.value;
  }
  return std::nullopt;
}

const std::string& request::parameter(std::string_view name) const {
  for (const field& each : parameters_) {
    if (each.name == name) return each.value;
  }
  throw std::out_of_range(fmt::format("the route's pattern has no {{{}}}", name));
}

}  // namespace weft::http
