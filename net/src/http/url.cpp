#include <weft/net/http/url.hpp>

#include <weft/net/http/errors.hpp>
#include "net/src/http/target.hpp"
#include "net/src/http/text.hpp"

#include <fmt/core.h>

#include <filesystem>

namespace weft::http {
namespace {

constexpr std::string_view blanks = " \t\r\n";

std::uint16_t usual_port(bool is_secure) noexcept {
  return is_secure ? 443 : 80;
}

void append_escaped(std::string& to, std::string_view text, const auto& is_plain) {
  for (const char each : text) {
    if (is_plain(each)) {
      to += each;
    } else {
      to += fmt::format("%{:02X}", static_cast<unsigned char>(each));
    }
  }
}

}  // namespace

result<url> url::parse(std::string_view text) {
  text = detail::trimmed(text, blanks);
  const auto [authority, path, query] = detail::split_target(text);
  const std::string_view scheme = text.substr(0, text.find(':'));
  if (!authority || !detail::is_one_of(scheme, {"http", "https"}) ||
      detail::has_control_character(text)) {
    return make_error_code(errc::bad_url);
  }
  if (authority->find('@') != std::string_view::npos) return make_error_code(errc::login_in_url);
  if (!detail::is_host_and_port(*authority)) return make_error_code(errc::bad_url);

  url made;
  made.is_secure = detail::same_ignoring_case(scheme, "https");
  std::string_view rest = *authority;
  if (rest.starts_with('[')) {
    made.host = detail::cut(rest, ']').substr(1);
    detail::cut(rest, ':');
  } else {
    made.host = detail::cut(rest, ':');
  }
  for (char& each : made.host)
    each = static_cast<char>(detail::is_letter(each) ? each | 0x20 : each);
  made.port = rest.empty() ? usual_port(made.is_secure)
                           : detail::whole_number<std::uint16_t>(rest).value_or(0);
  // As an address, "unix:80" would be the path of a socket.
  if (made.port == 0 || made.host == "unix") return make_error_code(errc::bad_url);

  const auto is_visible = [](char each) { return each > ' ' && each < '\x7f'; };
  made.target.clear();
  append_escaped(made.target, path, is_visible);
  if (!query.empty()) append_escaped(made.target += '?', query, is_visible);
  return made;
}

result<url> url::resolve(std::string_view reference) const {
  reference = detail::trimmed(reference, blanks);
  reference = reference.substr(0, reference.find('#'));
  const std::size_t first_mark = reference.find_first_of(":/?");
  if (first_mark != std::string_view::npos && reference[first_mark] == ':') return parse(reference);
  if (reference.starts_with("//"))
    return parse(fmt::format("{}:{}", is_secure ? "https" : "http", reference));
  if (reference.starts_with('/')) return parse(origin().append(reference));
  if (reference.empty()) return *this;

  const std::string_view relative = reference.substr(0, reference.find('?'));
  std::filesystem::path path = target.substr(0, target.find('?'));
  if (!relative.empty()) path = path.replace_filename(relative).lexically_normal();
  return parse(origin().append(path).append(reference.substr(relative.size())));
}

std::string url::authority() const {
  std::string text = host.find(':') == std::string::npos ? host : '[' + host + ']';
  if (port != usual_port(is_secure)) text.append(":").append(std::to_string(port));
  return text;
}

std::string url::origin() const {
  return (is_secure ? "https://" : "http://") + authority();
}

std::string escape(std::string_view text) {
  std::string escaped;
  append_escaped(escaped, text, [](char each) {
    return detail::is_letter(each) || detail::is_digit(each) ||
           std::string_view("-._~").find(each) != std::string_view::npos;
  });
  return escaped;
}

}  // namespace weft::http
