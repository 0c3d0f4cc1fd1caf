// The small pieces of HTTP's and URLs' syntax that more than one file needs.
#pragma once

#include <weft/net/http/field.hpp>

#include <algorithm>
#include <array>
#include <charconv>
#include <initializer_list>
#include <optional>
#include <span>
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

inline bool is_one_of(std::string_view name,
                      std::initializer_list<std::string_view> names) noexcept {
  return std::ranges::any_of(
      names, [name](std::string_view each) { return same_ignoring_case(name, each); });
}

constexpr bool is_digit(char each) noexcept {
  return each >= '0' && each <= '9';
}

constexpr bool is_letter(char each) noexcept {
  return (each | 0x20) >= 'a' && (each | 0x20) <= 'z';
}

/// A tab does not count, since a header's value may have one.
inline bool has_control_character(std::string_view text) noexcept {
  return std::ranges::any_of(
      text, [](unsigned char byte) { return (byte < ' ' && byte != '\t') || byte == 0x7f; });
}

/// Whether it is a header that says where a message ends, or what becomes of its connection.
inline bool is_framing(std::string_view name) noexcept {
  return is_one_of(name, {"Content-Length", "Transfer-Encoding", "Connection"});
}

inline std::string_view trimmed(std::string_view text, std::string_view blanks = " \t") noexcept {
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

/// The number that is all of `text`, in decimal digits.
template <class Number>
std::optional<Number> whole_number(std::string_view text) noexcept {
  Number value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(value)
                                                                  : std::nullopt;
}

/// The ASCII letters and digits, and some marks.
class character_class {
 public:
  consteval explicit character_class(std::string_view marks) {
    for (unsigned char each = 0; each < 128; ++each) {
      const auto plain = static_cast<char>(each);
      members_[each] =
          is_letter(plain) || is_digit(plain) || marks.find(plain) != std::string_view::npos;
    }
  }

  [[nodiscard]] bool has_all_of(std::string_view text) const noexcept {
    return std::ranges::all_of(text, [this](unsigned char each) { return members_[each]; });
  }

 private:
  std::array<bool, 256> members_{};
};

inline bool is_token(std::string_view text) noexcept {
  static constexpr character_class in_tokens("!#$%&'*+-.^_`|~");
  return !text.empty() && in_tokens.has_all_of(text);
}

/// Methods in other letters are valid, but nearly always a mistake.
inline bool is_method(std::string_view text) noexcept {
  return is_token(text) &&
         std::ranges::none_of(text, [](char each) { return each >= 'a' && each <= 'z'; });
}

/// Takes everything before the first `separator` off `text`, and the separator too.
inline std::string_view cut(std::string_view& text, char separator) noexcept {
  const std::string_view head = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(head.size() + 1, text.size()));
  return head;
}

/// Whether one of the headers called `name` has `item` in its list, which commas divide.
inline bool lists(std::span<const field> headers, std::string_view name,
                  std::string_view item) noexcept {
  for (const field& each : headers) {
    if (!same_ignoring_case(each.name, name)) continue;
    for (std::string_view rest = each.value; !rest.empty();) {
      if (same_ignoring_case(trimmed(cut(rest, ',')), item)) return true;
    }
  }
  return false;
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
