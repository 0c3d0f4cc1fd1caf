#include "http_reply.hpp"

#include "reply_cursor.hpp"

#include <algorithm>
#include <optional>

namespace weft::tools {
namespace {

/// Compares in any letter case, without the cost of a locale. `name` must be in lower case.
bool is_header(std::string_view line, std::string_view name) noexcept {
  const auto lower = [](char each) {
    return each >= 'A' && each <= 'Z' ? static_cast<char>(each - 'A' + 'a') : each;
  };
  return line.size() >= name.size() && line[name.size() - 1] == ':' &&
         std::ranges::equal(line.substr(0, name.size()), name, {}, lower);
}

/// Reads a status line and its headers into `reply`. Returns the Content-Length, if there is one.
std::optional<long long> read_head(reply_cursor& cursor, http_reply& reply) noexcept {
  constexpr std::size_t version_size = std::string_view("HTTP/1.1").size();
  constexpr std::string_view length_header = "content-length:";
  const std::string_view first = cursor.line();
  reply.status_line = first;
  reply.status =
      static_cast<int>(cursor.number(first.substr(std::min(first.size(), version_size)), 10, 100));
  reply.chunked = false;
  std::optional<long long> length;
  for (std::string_view header = cursor.line(); !header.empty(); header = cursor.line()) {
    if (is_header(header, length_header)) {
      length = cursor.number(header.substr(length_header.size()), 10, 0);
    } else if (is_header(header, "transfer-encoding:")) {
      reply.chunked = true;
    }
  }
  return length;
}

void skip_chunks_and_trailers(reply_cursor& cursor) noexcept {
  while (const long long size = cursor.number(cursor.line(), 16, 0)) cursor.skip(size + 2);
  while (!cursor.line().empty()) {
  }
}

}  // namespace

http_reply read_http_reply(std::string_view input, bool answers_head) noexcept {
  constexpr std::string_view version = "HTTP/1.";
  reply_cursor cursor(input);
  http_reply reply;
  std::optional<long long> length;
  while (!cursor.stopped() && reply.status < 200) {
    if (!version.starts_with(input.substr(cursor.position(), version.size()))) {
      return {.state = http_reply::outcome::not_http};
    }
    length = read_head(cursor, reply);
  }
  if (!cursor.stopped()) reply.body_offset = cursor.position();

  if (!cursor.stopped() && !answers_head && reply.status != 204 && reply.status != 304) {
    if (reply.chunked) {
      skip_chunks_and_trailers(cursor);
    } else if (length) {
      cursor.skip(*length);
    } else {
      reply.state = http_reply::outcome::no_length;
      return reply;
    }
  }

  if (cursor.malformed()) reply.state = http_reply::outcome::malformed;
  if (cursor.stopped()) return reply;
  reply.state = http_reply::outcome::complete;
  reply.size = cursor.position();
  reply.body = input.substr(reply.body_offset, reply.size - reply.body_offset);
  return reply;
}

}  // namespace weft::tools
