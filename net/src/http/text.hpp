// The small pieces of HTTP's and URLs' syntax that more than one file needs.
#pragma once

#include <algorithm>
#include <charconv>
#include <optional>
#include <string>
#include <string_view>

namespace weft::http::detail {

/// ASCII only, whatever the locale.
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

/// Empty if a "%" is not followed by two hexadecimal digits.
inline std::optional<std::string> percent_decode(std::string_view text, char plus_means = '+') {
  std::string decoded;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] != '%') {
      decoded += text[at] == '+' ? plus_means : text[at];
      continue;
    }
    const std::string_view digits = text.substr(at + 1, 2);
    unsigned char byte = 0;
    if (std::from_chars(digits.begin(), digits.end(), byte, 16).ptr - digits.begin() != 2) {
      return std::nullopt;
    }
    decoded += static_cast<char>(byte);
    at += 2;
  }
  return decoded;
}

/// Decodes a part of a target that the parser has accepted, and whose escapes are therefore good.
inline std::string decoded(std::string_view text, char plus_means = '+') {
  return percent_decode(text, plus_means).value_or(std::string(text));
}

}  // namespace weft::http::detail
