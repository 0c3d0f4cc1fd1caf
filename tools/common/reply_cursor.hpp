// Reads the lines, numbers and counted bytes that HTTP and Redis replies are made of.
#pragma once

#include <charconv>
#include <cstddef>
#include <string_view>
#include <utility>

namespace weft::tools {

/// A position in the bytes that have arrived so far. The cursor stops for good when it runs out of
/// bytes or meets a bad number. After that every line is empty and every number is 0, so a caller
/// needs to check for failure only once, at the end.
class reply_cursor {
 public:
  explicit reply_cursor(std::string_view input) noexcept : input_(input) {}

  /// Takes the next line, and returns it without its CR LF.
  std::string_view line() noexcept {
    if (stopped()) return {};
    const std::size_t end = input_.find("\r\n", position_);
    incomplete_ = end == std::string_view::npos;
    if (incomplete_) return {};
    const std::size_t start = std::exchange(position_, end + 2);
    return input_.substr(start, end - start);
  }

  /// Moves past `count` bytes.
  void skip(long long count) noexcept {
    if (stopped()) return;
    incomplete_ = static_cast<std::size_t>(count) > input_.size() - position_;
    if (!incomplete_) position_ += static_cast<std::size_t>(count);
  }

  /// Returns the number that `text` starts with, after any blanks. The reply is malformed unless
  /// there is one, and it lies between `lowest` and 2 to the power 30.
  long long number(std::string_view text, int base, long long lowest) noexcept {
    constexpr long long highest = 1LL << 30;
    if (stopped()) return 0;
    while (text.starts_with(' ') || text.starts_with('\t')) text.remove_prefix(1);
    long long value = 0;
    const auto read = std::from_chars(text.data(), text.data() + text.size(), value, base);
    malformed_ = read.ec != std::errc() || value < lowest || value > highest;
    return malformed_ ? 0 : value;
  }

  [[nodiscard]] std::size_t position() const noexcept { return position_; }
  [[nodiscard]] bool malformed() const noexcept { return malformed_; }
  [[nodiscard]] bool stopped() const noexcept { return incomplete_ || malformed_; }

 private:
  std::string_view input_;
  std::size_t position_ = 0;
  bool incomplete_ = false;
  bool malformed_ = false;
};

}  // namespace weft::tools
