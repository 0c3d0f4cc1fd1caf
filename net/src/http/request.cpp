#include <weft/net/http/request.hpp>

#include "text.hpp"

#include <fmt/core.h>

#include <stdexcept>

namespace weft::http {

std::string_view request::path() const noexcept {
  const std::string_view whole = target().substr(0, target().find('?'));
  const std::size_t scheme_end =
      whole.starts_with('/') ? std::string_view::npos : whole.find("://");
  if (scheme_end == std::string_view::npos) return whole;
  const std::size_t start = whole.find('/', scheme_end + 3);
  return start == std::string_view::npos ? "/" : whole.substr(start);
}

std::optional<std::string> request::query(std::string_view name) const {
  std::string_view rest = target();
  detail::cut(rest, '?');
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
