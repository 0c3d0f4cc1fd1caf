// Replies in RESP2, waiting to be sent.
#pragma once

#include "value.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace weft::kv {

/// Long values are referred to and not copied, so its size follows the number of replies.
class reply_buffer {
 public:
  void status(std::string_view text) { line('+', text); }
  void integer(std::int64_t number) { line(':', digits(fmt::format_int(number))); }
  void null() { line('$', "-1"); }
  void array(std::size_t length) { line('*', digits(fmt::format_int(length))); }

  /// A line end in a client's text would begin another reply.
  void error(std::string_view message) {
    std::string text(message);
    std::ranges::replace_if(text, [](char each) { return each == '\r' || each == '\n'; }, ' ');
    line('-', text);
  }

  void bulk(std::string_view bytes) {
    line('$', digits(fmt::format_int(bytes.size())));
    text_.append(bytes).append("\r\n");
  }

  void bulk(const value& stored) {
    constexpr std::size_t longest_copied = 512;
    if (stored.view().size() <= longest_copied) return bulk(stored.view());
    line('$', digits(fmt::format_int(stored.view().size())));
    inserts_.emplace_back(text_.size(), stored);
    text_ += "\r\n";
  }

  /// All of it in order, valid until it is changed. The caller may use the views up.
  std::span<std::string_view> pieces() {
    pieces_.clear();
    std::size_t from = 0;
    for (const auto& [at, stored] : inserts_) {
      pieces_.push_back(std::string_view(text_).substr(from, at - from));
      pieces_.push_back(stored.view());
      from = at;
    }
    if (from < text_.size()) pieces_.push_back(std::string_view(text_).substr(from));
    return pieces_;
  }

  void clear() {
    constexpr std::size_t memory_kept = std::size_t{32} << 10;
    text_.clear();
    inserts_.clear();
    if (text_.capacity() > memory_kept) {
      text_.shrink_to_fit();
      inserts_.shrink_to_fit();
      pieces_ = decltype(pieces_)();
    }
  }

 private:
  static std::string_view digits(const fmt::format_int& number) noexcept {
    return {number.data(), number.size()};
  }

  void line(char kind, std::string_view content) {
    text_ += kind;
    text_.append(content).append("\r\n");
  }

  std::string text_;
  std::vector<std::pair<std::size_t, value>> inserts_;
  std::vector<std::string_view> pieces_;
};

}  // namespace weft::kv
