#include "kv/protocol/resp_parser.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

namespace weft::kv {
namespace {

constexpr std::size_t not_found = std::string_view::npos;
constexpr std::string_view blanks = " \t\r\n\v\f";

/// Takes one character off `rest`, which is inside quotes, undoing an escape if it is one.
char take_quoted(std::string_view& rest, char quote) {
  const auto take = [&rest](std::size_t length, char meaning) {
    rest.remove_prefix(length);
    return meaning;
  };
  if (rest.size() < 2 || rest[0] != '\\') return take(1, rest[0]);
  if (quote == '\'') return rest[1] == '\'' ? take(2, '\'') : take(1, '\\');

  unsigned char byte = 0;
  if (rest.size() >= 4 && rest[1] == 'x' &&
      std::from_chars(&rest[2], &rest[2] + 2, byte, 16).ptr == &rest[2] + 2) {
    return take(4, static_cast<char>(byte));
  }
  const std::size_t known = std::string_view("nrtba").find(rest[1]);
  return take(2, known != not_found ? "\n\r\t\b\a"[known] : rest[1]);
}

/// Takes one word off `rest`. Empty if its quotes are unbalanced.
std::optional<std::string> take_word(std::string_view& rest) {
  const std::size_t plain = std::min(rest.find_first_of(" \t\r\n\"'"), rest.size());
  std::string word(rest.substr(0, plain));
  rest.remove_prefix(plain);
  if (!rest.starts_with('"') && !rest.starts_with('\'')) return word;

  const char quote = rest.front();
  rest.remove_prefix(1);
  while (!rest.empty() && rest.front() != quote) word += take_quoted(rest, quote);
  if (rest.empty() || (rest.size() > 1 && blanks.find(rest[1]) == not_found)) return std::nullopt;
  rest.remove_prefix(1);
  return word;
}

}  // namespace

std::optional<std::int64_t> parse_integer(std::string_view text) noexcept {
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  if (text.starts_with("-0") || (text.starts_with('0') && text.size() > 1)) return std::nullopt;
  return number;
}

resp_parser::status resp_parser::parse(std::string_view input) {
  if (std::exchange(finished_, false)) {
    position_ = 0;
    argument_count_.reset();
    places_.clear();
    words_.clear();
    // A connection does not keep the memory of one huge command.
    constexpr std::size_t usual_arguments = 1024;
    if (places_.capacity() > usual_arguments) {
      places_.shrink_to_fit();
      words_.shrink_to_fit();
    }
  }
  if (input.empty()) return status::incomplete;
  inline_ = input.front() != '*';
  const status reached = inline_ ? parse_inline(input) : parse_array(input);
  finished_ = reached != status::incomplete;
  return reached;
}

resp_parser::status resp_parser::refuse(std::string cause) {
  complaint_ = std::move(cause);
  return status::malformed;
}

resp_parser::status resp_parser::parse_inline(std::string_view input) {
  const std::string_view allowed = input.substr(0, longest_inline_command);
  const std::size_t end = allowed.find('\n', position_);
  if (end == not_found) {
    position_ = allowed.size();
    return position_ == longest_inline_command ? refuse("too big inline request")
                                               : status::incomplete;
  }
  position_ = end + 1;
  unquoted_.clear();
  for (std::string_view rest = input.substr(0, end);;) {
    rest.remove_prefix(std::min(rest.find_first_not_of(blanks), rest.size()));
    if (rest.empty()) break;
    auto word = take_word(rest);
    if (!word) return refuse("unbalanced quotes in request");
    unquoted_.push_back(std::move(*word));
  }
  words_.assign(unquoted_.begin(), unquoted_.end());
  return status::complete;
}

/// Reads the line at `position_`, such as "$5\r\n", and moves past it.
resp_parser::status resp_parser::read_length(std::string_view input, std::int64_t& length,
                                             const char* what) {
  constexpr std::size_t longest_line = 24;
  const std::string_view line = input.substr(position_ + 1, longest_line);
  // Nearly every length is one or two digits.
  const auto is_digit = [line](std::size_t at, char lowest) {
    return line[at] >= lowest && line[at] <= '9';
  };
  if (const std::size_t digits = line.size() < 4 || !is_digit(0, '1') ? 0
                                 : is_digit(1, '0')                   ? 2
                                                                      : 1;
      digits > 0 && line[digits] == '\r' && line[digits + 1] == '\n') {
    length = digits == 1 ? line[0] - '0' : (line[0] - '0') * 10 + (line[1] - '0');
    position_ += digits + 3;
    return status::complete;
  }
  const std::size_t end = line.find('\n');
  if (end == not_found && line.size() < longest_line) return status::incomplete;
  const bool ends_well = end != not_found && end > 0 && line[end - 1] == '\r';
  const auto number = ends_well ? parse_integer(line.substr(0, end - 1)) : std::nullopt;
  if (!number) return refuse(fmt::format("invalid {} length", what));
  length = *number;
  position_ += end + 2;
  return status::complete;
}

resp_parser::status resp_parser::parse_array(std::string_view input) {
  std::int64_t length = 0;
  if (!argument_count_) {
    if (const auto got = read_length(input, length, "multibulk"); got != status::complete)
      return got;
    if (std::cmp_greater(length, most_arguments)) return refuse("invalid multibulk length");
    argument_count_ = std::max<std::int64_t>(length, 0);
  }
  while (places_.size() < *argument_count_) {
    if (position_ == input.size()) return status::incomplete;
    if (input[position_] != '$')
      return refuse(fmt::format("expected '$', got '{}'", input[position_]));
    const std::size_t line_start = position_;
    if (const auto got = read_length(input, length, "bulk"); got != status::complete) return got;
    if (length < 0 || std::cmp_greater(length, longest_argument))
      return refuse("invalid bulk length");

    const auto size = static_cast<std::size_t>(length);
    const std::size_t end = position_ + size + 2;
    if (end > longest_command) return refuse("the command is longer than 128 MiB");
    if (end > input.size()) {
      position_ = line_start;
      return status::incomplete;
    }
    if (input.substr(end - 2, 2) != "\r\n") return refuse("a bulk string is longer than it says");
    places_.emplace_back(std::exchange(position_, end), size);
  }
  for (const auto& [start, size] : places_) words_.push_back(input.substr(start, size));
  return status::complete;
}

}  // namespace weft::kv
