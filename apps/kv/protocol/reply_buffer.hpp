// Replies in RESP2 or RESP3, waiting to be sent.
#pragma once

#include "kv/keys/value.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace weft::kv {

enum class protocol : std::uint8_t { resp2 = 2, resp3 = 3 };

/// Long values are referred to and not copied, so its size follows the number of replies.
class reply_buffer {
 public:
  void ok() { text_ += "+OK\r\n"; }
  void status(std::string_view text) { line('+', text); }
  void integer(std::int64_t number) { number_line(':', number); }
  void null() { text_ += spoken == protocol::resp3 ? "_\r\n" : "$-1\r\n"; }
  void null_array() { text_ += spoken == protocol::resp3 ? "_\r\n" : "*-1\r\n"; }
  void array(std::size_t length) { number_line('*', length); }

  /// The keys and values follow by turns.
  void map(std::size_t pairs) {
    spoken == protocol::resp3 ? number_line('%', pairs) : array(2 * pairs);
  }

  /// A line end in a client's text would begin another reply.
  void error(std::string_view message) {
    std::string text(message);
    std::ranges::replace_if(text, [](char each) { return each == '\r' || each == '\n'; }, ' ');
    line('-', text);
  }

  void bulk(std::string_view bytes) {
    number_line('$', bytes.size());
    text_.append(bytes).append("\r\n");
  }

  void bulk(const value& stored) {
    constexpr std::size_t longest_copied = 512;
    if (stored.view().size() <= longest_copied) return bulk(stored.view());
    number_line('$', stored.view().size());
    inserts_.emplace_back(text_.size(), stored.shared());
    text_ += "\r\n";
  }

  /// Text that is meant to be shown as it is.
  void verbatim(std::string_view text) {
    if (spoken == protocol::resp2) return bulk(text);
    constexpr std::string_view format = "txt:";
    number_line('=', format.size() + text.size());
    text_.append(format).append(text).append("\r\n");
  }

  /// The replies so far, if none of them has a stored value.
  [[nodiscard]] std::string_view text() const noexcept { return text_; }
  void append_text(std::string_view replies) { text_ += replies; }

  /// All of it in order, valid until it is changed. The caller may use the views up.
  std::span<std::string_view> pieces() {
    pieces_.clear();
    std::size_t from = 0;
    for (const auto& [at, stored] : inserts_) {
      pieces_.push_back(text().substr(from, at - from));
      pieces_.push_back(stored->view());
      from = at;
    }
    if (from < text_.size()) pieces_.push_back(text().substr(from));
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

  /// The protocol of the next reply.
  protocol spoken = protocol::resp2;

 private:
  void number_line(char kind, auto number) {
    std::array<char, 24> line{kind};
    char* const end = std::to_chars(&line[1], &line[22], number).ptr;
    end[0] = '\r';
    end[1] = '\n';
    text_.append(line.data(), static_cast<std::size_t>(end + 2 - line.data()));
  }

  void line(char kind, std::string_view content) {
    text_ += kind;
    text_.append(content).append("\r\n");
  }

  std::string text_;
  std::vector<std::pair<std::size_t, blob::pointer>> inserts_;
  std::vector<std::string_view> pieces_;
};

}  // namespace weft::kv
