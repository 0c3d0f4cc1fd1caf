#include "net/src/http/body_decoder.hpp"

#include <weft/core/result.hpp>
#include "net/src/http/refusal.hpp"
#include "net/src/http/text.hpp"

#include <fmt/core.h>

#include <limits>
#include <utility>

namespace weft::http::detail {

body_decoder::body_decoder(const parsed_head& head, std::uint64_t most_bytes,
                           std::size_t framing_bytes)
    : most_bytes_(most_bytes), most_framing_(framing_bytes) {
  if (head.is_chunked) {
    framing_ = framing::chunks;
    stage_ = stage::chunk_size;
  } else if (head.length || head.status == 0) {
    remaining_ = head.length.value_or(0);
    if (remaining_ == 0) stage_ = stage::ended;
    reserve(remaining_);
  } else {
    framing_ = framing::until_close;
    remaining_ = std::numeric_limits<std::uint64_t>::max();
  }
}

void body_decoder::reserve(std::uint64_t size) {
  if (size > most_bytes_ - reserved_) {
    throw refusal{413, fmt::format("the body exceeds {} bytes", most_bytes_), weft::errc::too_long};
  }
  reserved_ += size;
}

bool body_decoder::end_with_connection() noexcept {
  if (framing_ == framing::until_close) stage_ = stage::ended;
  return has_ended();
}

std::string_view body_decoder::take_data(std::string_view& input) {
  const std::string_view piece = input.substr(0, remaining_);
  if (framing_ == framing::until_close) reserve(piece.size());
  input.remove_prefix(piece.size());
  framing_seen_ = 0;
  remaining_ -= piece.size();
  if (remaining_ == 0) stage_ = framing_ == framing::chunks ? stage::chunk_end : stage::ended;
  return piece;
}

bool body_decoder::pass_framing(std::string_view& input) {
  while (stage_ != stage::data && stage_ != stage::ended) {
    const std::optional<std::string_view> line = take_line(input);
    if (!line) return false;
    if (stage_ == stage::chunk_size) {
      begin_chunk(*line);
    } else if (line->empty()) {
      stage_ = stage_ == stage::chunk_end ? stage::chunk_size : stage::ended;
    } else if (stage_ == stage::chunk_end) {
      throw refusal{400, "a chunk is longer than it says"};
    } else if (const std::size_t colon = line->find(':');
               colon == std::string_view::npos || !is_token(line->substr(0, colon))) {
      throw refusal{400, "a trailer is malformed"};
    }
  }
  return has_ended() || !input.empty();
}

void body_decoder::begin_chunk(std::string_view line) {
  const auto [end, error] = std::from_chars(line.begin(), line.end(), remaining_, 16);
  const std::string_view rest = trimmed({end, line.end()});
  if (error != std::errc() || (!rest.empty() && rest.front() != ';')) {
    throw refusal{400, "a chunk's size is malformed"};
  }
  reserve(remaining_);
  stage_ = remaining_ > 0 ? stage::data : stage::trailers;
}

/// Returns a line without its CRLF, or nothing if it has not ended.
std::optional<std::string_view> body_decoder::take_line(std::string_view& input) {
  const std::size_t room = most_framing_ - framing_seen_;
  const std::string_view text = input.substr(0, room);
  const std::size_t end = text.find('\n', std::exchange(searched_, text.size()));
  if (end == std::string_view::npos) {
    if (text.size() < room) return std::nullopt;
    throw refusal{431, fmt::format("chunk framing exceeds {} bytes", most_framing_),
                  weft::errc::too_long};
  }
  if (!has_only_crlf(text.substr(0, end + 1))) {
    throw refusal{400, "the lines of a chunked body must end in CRLF"};
  }
  searched_ = 0;
  input.remove_prefix(end + 1);
  framing_seen_ += end + 1;
  return text.substr(0, end - 1);
}

}  // namespace weft::http::detail
