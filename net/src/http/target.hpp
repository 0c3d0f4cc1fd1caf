// The syntax of a request's target and of its Host header, from RFC 9112 and RFC 3986.
#pragma once

#include <optional>
#include <string_view>

namespace weft::http::detail {

struct target_parts {
  std::optional<std::string_view> authority;  ///< Only in the form "http://host/path".
  std::string_view path;                      ///< Still percent-encoded.
  std::string_view query;                     ///< Without its "?".
};

/// Splits a request's target. A fragment, which clients should not send, is dropped.
target_parts split_target(std::string_view target) noexcept;

/// Whether it is a host that is not empty, with or without ":port".
bool is_host_and_port(std::string_view text) noexcept;

}  // namespace weft::http::detail
