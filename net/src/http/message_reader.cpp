#include "net/src/http/message_reader.hpp"

#include <weft/core/cancellation.hpp>
#include "net/src/interruption.hpp"

#include <fmt/core.h>

#include <utility>

namespace weft::http::detail {
namespace {

constexpr std::size_t not_found = std::string_view::npos;

/// The length of the head that `text` begins with, through its empty line. 0 if it has not ended.
std::size_t head_length(std::string_view text, std::size_t searched) noexcept {
  for (std::size_t end = text.find('\n', searched); end != not_found;
       end = text.find('\n', end + 1)) {
    const std::string_view before = text.substr(0, end);
    if (before.ends_with('\n') || before.ends_with("\n\r")) return end + 1;
  }
  return 0;
}

}  // namespace

std::error_code message_reader::note(const refusal& refused) {
  if (!net::detail::is_interruption(refused.error)) failure_ = refused;
  return refused.error;
}

void message_reader::read_more() {
  if (deadline_ == never && allowed_ != duration::max()) deadline_ = deadline_after(allowed_);
  const std::error_code error =
      with_deadline(deadline_, [this] { return source_.fill_within_request(); }).error();
  if (!error) return;
  const char* const part = is_in_body_ ? "body" : "head";
  if (error == std::errc::timed_out) {
    throw refusal{408, fmt::format("the request's {} took too long to arrive", part), error};
  }
  if (error != weft::errc::end_of_stream) throw refusal{.error = error};
  if (!is_in_body_ || !body_.end_with_connection()) {
    throw refusal{400, fmt::format("the connection ended inside the request's {}", part),
                  errc::incomplete};
  }
}

std::string_view message_reader::read_head() {
  for (;; read_more()) {
    const std::string_view text = source_.buffered().substr(0, header_bytes_);
    if (const std::size_t length = head_length(text, std::exchange(searched_, text.size()))) {
      searched_ = 0;
      source_.consume(length);
      return text.substr(0, length);
    }
    if (text.size() == header_bytes_) {
      throw refusal{text.find('\n') == not_found ? 414 : 431,
                    fmt::format("the request line and headers exceed {} bytes", text.size()),
                    weft::errc::too_long};
    }
  }
}

bool message_reader::pass_framing() {
  std::string_view input = source_.buffered();
  const bool has_passed = body_.pass_framing(input);
  source_.consume(source_.buffered().size() - input.size());
  return has_passed;
}

std::optional<std::string_view> message_reader::read_body() {
  while (!pass_framing()) read_more();
  if (has_ended()) return std::nullopt;
  std::string_view input = source_.buffered();
  const std::string_view piece = body_.take_data(input);
  source_.consume(piece.size());
  return piece;
}

bool message_reader::is_ready() {
  const result<bool> passed = attempt([this] { return pass_framing(); });
  return !passed || *passed;
}

}  // namespace weft::http::detail
