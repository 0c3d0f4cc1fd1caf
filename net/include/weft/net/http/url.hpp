// The URLs that the HTTP client takes.
#pragma once

#include <weft/core/result.hpp>

#include <cstdint>
#include <string>
#include <string_view>

namespace weft::http {

struct url {
  /// Reads "http://HOST[:PORT][/PATH][?QUERY]", or the same with https. Blanks around it and a
  /// fragment are dropped, and spaces and bytes beyond ASCII in the path and query are escaped. It
  /// fails with `errc::bad_url` or `errc::login_in_url`.
  static result<url> parse(std::string_view text);

  /// Where `reference` leads from here, as in a Location header.
  [[nodiscard]] result<url> resolve(std::string_view reference) const;

  /// The host, and the port unless that is the usual one. This is what the Host header says.
  [[nodiscard]] std::string authority() const;

  /// All but the target, as in "https://example.org:8443".
  [[nodiscard]] std::string origin() const;

  bool is_secure = false;
  std::string host;  ///< It is in lower case, and an IPv6 address has no brackets.
  std::uint16_t port = 80;
  std::string target = "/";  ///< The path and the query.
};

/// Escapes all but letters, digits and "-._~", so that users' text stays one segment of a path, or
/// one name or value in a query. A segment that is "." or ".." cannot be made safe, so refuse
/// those.
std::string escape(std::string_view text);

}  // namespace weft::http
