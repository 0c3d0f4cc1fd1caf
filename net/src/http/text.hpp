// The small pieces of HTTP's and URLs' syntax that more than one file needs.
#pragma once

#include <algorithm>
#include <charconv>
#include <optional>
#include <string>
#include <string_view>

namespace weft::http::detail {

/// It ignores the case of ASCII letters only, whatever the locale.
inline bool same_ignoring_case(std::string_view left, std::string_view right) noexcept {
  const auto lower = [](char letter) {
    return letter >= 'A' && letter <= 'Z' ? letter | 0x20 : letter;
  };
  return std::ranges::equal(left, right, {}, lower, lower);
}

inline bool is_token(std::string_view text) noexcept {
  constexpr std::string_view separators = "\"(),/:;<=>?@[\\]{}";
  return !text.empty() && std::ranges::all_of(text, [&](char each) {
    return each > ' ' && each < '\x7f' && separators.find(each) == std::string_view::npos;
  });
}

/// Takes everything before the first `separator` off `text`, and the separator too.
inline std::string_view cut(std::string_view& text, char separator) noexcept {
  const std::string_view head = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(head.size() + 1, text.size()));
  return head;
}

/// The byte that `text` begins with an escape of, such as "%2F".
inline std::optional<char> escaped_byte(std::string_view text) noexcept {
  unsigned char byte = 0;
  if (text.size() < 3 || text.front() != '%' ||
      std::from_chars(&text[1], &text[1] + 2, byte, 16).ptr != &text[1] + 2) {
    return std::nullopt;
  }
  return static_cast<char>(byte);
}

/// Whether some "%" is not followed by two hexadecimal digits.
inline bool has_broken_escape(std::string_view text) noexcept {
  for (std::size_t at = text.find('%'); at != std::string_view::npos; at = text.find('%', at + 1)) {
    if (!escaped_byte(text.substr(at))) return true;
  }
  return false;
}

/// Undoes percent-encoding. A "%" that begins no escape stands for itself, as it does for a
/// browser.
inline std::string decoded(std::string_view text, char plus_means = '+') {
  std::string bytes;
  while (!text.empty()) {
    const auto escaped = escaped_byte(text);
    bytes += escaped.value_or(text.front() == '+' ? plus_means : text.front());
    text.remove_prefix(escaped ? 3 : 1);
  }
  return bytes;
}

}  // namespace weft::http::detail
