#include "net/src/http/target.hpp"

#include "net/src/http/text.hpp"

#include <arpa/inet.h>
#include <algorithm>
#include <array>

namespace weft::http::detail {
namespace {

constexpr character_class in_schemes("+-.");
constexpr character_class in_host_names(".-_~%!$&'()*+,;=");
constexpr character_class in_interface_names(".-_");

bool is_scheme(std::string_view text) noexcept {
  return !text.empty() && is_letter(text.front()) && in_schemes.has_all_of(text);
}

/// No name has two dots in a row, and a handler may build a path from it.
bool is_host_name(std::string_view text) noexcept {
  return !text.empty() && text != "." && in_host_names.has_all_of(text) &&
         text.find("..") == std::string_view::npos && !has_broken_escape(text);
}

/// With or without "%" and an interface after it.
bool is_ipv6_address(std::string_view text) noexcept {
  std::array<char, INET6_ADDRSTRLEN + 1> digits{};
  cut(text, '%').copy(digits.data(), digits.size() - 1);
  in6_addr unused{};
  return ::inet_pton(AF_INET6, digits.data(), &unused) == 1 && in_interface_names.has_all_of(text);
}

}  // namespace

target_parts split_target(std::string_view target) noexcept {
  target_parts parts;
  parts.query = target.substr(0, target.find('#'));
  parts.path = cut(parts.query, '?');
  if (parts.path.starts_with('/')) return parts;

  const std::size_t scheme_end = parts.path.find("://");
  if (scheme_end == std::string_view::npos || !is_scheme(parts.path.substr(0, scheme_end)))
    return parts;
  const std::string_view rest = parts.path.substr(scheme_end + 3);
  const std::size_t slash = rest.find('/');
  parts.authority = rest.substr(0, slash);
  parts.path = slash == std::string_view::npos ? "/" : rest.substr(slash);
  return parts;
}

bool is_host_and_port(std::string_view text) noexcept {
  const bool bracketed = text.starts_with('[');
  const std::size_t end = text.find(bracketed ? ']' : ':');
  if (bracketed && end == std::string_view::npos) return false;
  const std::string_view host = bracketed ? text.substr(1, end - 1) : text.substr(0, end);
  const std::string_view port = text.substr(host.size() + (bracketed ? 2 : 0));
  return (bracketed ? is_ipv6_address(host) : is_host_name(host)) &&
         (port.empty() || (port.front() == ':' && std::ranges::all_of(port.substr(1), is_digit)));
}

}  // namespace weft::http::detail
