// Reads commands in the Redis protocol: arrays of bulk strings, or inline as typed.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace weft::kv {

inline constexpr std::size_t longest_inline_command = std::size_t{64} << 10;
inline constexpr std::size_t longest_argument = std::size_t{64} << 20;
inline constexpr std::size_t longest_command = std::size_t{128} << 20;
inline constexpr std::size_t most_arguments = std::size_t{1} << 20;

/// As Redis reads integers: no sign but "-", no leading zero, no space.
std::optional<std::int64_t> parse_integer(std::string_view text) noexcept;

class resp_parser {
 public:
  enum class status : std::uint8_t { complete, incomplete, malformed };

  /// Reads the command that `input` begins with. After `incomplete`, call it again with the same
  /// bytes and more: it goes on where it stopped.
  status parse(std::string_view input);

  /// After `complete`, until the next call: the command's words, of which there may be none, and
  /// how much of the input it took. The words are views of the input, or of this parser if
  /// `words_are_copies`.
  [[nodiscard]] std::span<const std::string_view> words() const noexcept { return words_; }
  [[nodiscard]] bool words_are_copies() const noexcept { return inline_; }
  [[nodiscard]] std::size_t length() const noexcept { return position_; }

  /// After `incomplete`.
  [[nodiscard]] std::size_t arguments_so_far() const noexcept { return places_.size(); }

  /// After `malformed`, in Redis's words.
  [[nodiscard]] const std::string& complaint() const noexcept { return complaint_; }

 private:
  status parse_inline(std::string_view input);
  status parse_array(std::string_view input);
  status read_length(std::string_view input, std::int64_t& length, const char* what);
  status refuse(std::string cause);

  bool finished_ = true;
  bool inline_ = false;
  std::size_t position_ = 0;
  std::optional<std::size_t> argument_count_;
  std::vector<std::pair<std::size_t, std::size_t>> places_;  // offsets, since the input may move
  std::vector<std::string> unquoted_;
  std::vector<std::string_view> words_;
  std::string complaint_;
};

}  // namespace weft::kv
