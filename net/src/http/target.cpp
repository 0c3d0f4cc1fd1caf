#include "net/src/http/target.hpp"

#include "net/src/http/text.hpp"

#include <arpa/inet.h>
#include <algorithm>
#include <array>

namespace weft::http::detail {
namespace {

bool is_digit(char each) noexcept {
  return each >= '0' && each <= '9';
}

bool is_letter(char each) noexcept {
  return (each | 0x20) >= 'a' && (each | 0x20) <= 'z';
}

bool has_only_letters_digits_or(std::string_view marks, std::string_view text) noexcept {
  return std::ranges::all_of(text, [marks](char each) {
    return is_letter(each) || is_digit(each) || marks.find(each) != std::string_view::npos;
  });
}

bool is_scheme(std::string_view text) noexcept {
  return !text.empty() && is_letter(text.front()) && has_only_letters_digits_or("+-.", text);
}

/// No name has two dots in a row, and a handler may build a path from it.
bool is_host_name(std::string_view text) noexcept {
  return !text.empty() && text != "." && has_only_letters_digits_or(".-_~%!$&'()*+,;=", text) &&
         text.find("..") == std::string_view::npos && !has_broken_escape(text);
}

/// With or without "%" and an interface after it.
bool is_ipv6_address(std::string_view text) noexcept {
  std::array<char, INET6_ADDRSTRLEN + 1> digits{};
  cut(text, '%').copy(digits.data(), digits.size() - 1);
  in6_addr unused{};
  return ::inet_pton(AF_INET6, digits.data(), &unused) == 1 &&
         has_only_letters_digits_or(".-_", text);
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
