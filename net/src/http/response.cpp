#include <weft/net/http/response.hpp>

#include <weft/core/cancellation.hpp>
#include <weft/core/detail/require.hpp>
#include "net/src/http/request_parser.hpp"
#include "net/src/http/text.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <array>
#include <stdexcept>

namespace weft::http {
namespace {

bool is_control(unsigned char byte) noexcept {
  return (byte < ' ' && byte != '\t') || byte == 0x7f;
}

bool belongs_to_server(std::string_view name) noexcept {
  constexpr std::array names{"Content-Length", "Transfer-Encoding", "Connection", "Date"};
  return std::ranges::any_of(
      names, [name](const char* owned) { return detail::same_ignoring_case(name, owned); });
}

}  // namespace

void response::require_unsent_head() const {
  if (streaming_) throw std::logic_error("the response's head was sent by flush()");
}

void response::set_status(int status) {
  require_unsent_head();
  if (status < 200 || status > 599) {
    throw std::invalid_argument(fmt::format("{} is not a final HTTP status", status));
  }
  status_ = status;
}

void response::add_header(std::string_view name, std::string_view value) {
  require_unsent_head();
  if (!detail::is_token(name)) throw std::invalid_argument("a header's name must be a token");
  if (std::ranges::any_of(value, is_control)) {
    throw std::invalid_argument(fmt::format("header {} has a control character in it", name));
  }
  if (belongs_to_server(name)) {
    throw std::invalid_argument(fmt::format("header {} is set by the server", name));
  }
  has_content_type_ |= detail::same_ignoring_case(name, "Content-Type");
  headers_.append(name).append(": ").append(value).append("\r\n");
}

void response::fail(int status, std::string_view message) {
  set_status(status);
  headers_.clear();
  has_content_type_ = false;
  body_.assign(message).append("\n");
}

void response::begin(bool http11, bool head_only, bool keep_alive) {
  headers_.clear();
  body_.clear();
  status_ = 200;
  has_content_type_ = streaming_ = cut_short_ = false;
  http11_ = http11;
  head_only_ = head_only;
  keep_alive_ = keep_alive;
}

bool response::may_have_body() const noexcept {
  return status_ != 204 && status_ != 304;
}

void response::send(std::string_view bytes) {
  constexpr std::size_t piece_size = net::buffered_writer::flush_threshold;
  if (client_.unsent() + bytes.size() < piece_size) {
    client_.write(bytes);
    return;
  }
  for (std::size_t at = 0; at < bytes.size(); at += piece_size) {
    with_timeout(write_timeout_, [&] { client_.write(bytes.substr(at, piece_size)); });
  }
}

void response::write_head() {
  if (const std::time_t second = std::time(nullptr); second != date_time_) {
    date_time_ = second;
    date_ = fmt::format("\r\nDate: {:%a, %d %b %Y %H:%M:%S} GMT\r\n", fmt::gmtime(second));
  }
  // Requests that have arrived are answered even while draining.
  if ((streaming_ && !http11_) || (client_.buffered().empty() && net::draining())) {
    keep_alive_ = false;
  }

  std::string& head = scratch_;
  if (status_ == 200) {
    head.assign("HTTP/1.1 200 OK");
  } else {
    head = fmt::format("HTTP/1.1 {} {}", status_, detail::reason_phrase(status_));
  }
  head.append(date_).append(headers_);
  if (may_have_body()) {
    if (!has_content_type_) head.append("Content-Type: text/plain; charset=utf-8\r\n");
    if (!streaming_) {
      head.append("Content-Length: ").append(fmt::format_int(body_.size()).c_str()).append("\r\n");
    } else if (http11_) {
      head.append("Transfer-Encoding: chunked\r\n");
    }
  }
  if (!keep_alive_) {
    head.append("Connection: close\r\n");
  } else if (!http11_) {
    head.append("Connection: keep-alive\r\n");
  }
  send(head.append("\r\n"));
}

void response::write_body() {
  if (!body_.empty() && !head_only_ && may_have_body()) {
    const bool chunked = streaming_ && http11_;
    if (chunked) send(fmt::format("{:x}\r\n", body_.size()));
    send(body_);
    if (chunked) send("\r\n");
  }
  body_.clear();
}

result<void> response::flush() {
  weft::detail::require_fiber("response::flush()");
  if (!std::exchange(streaming_, true)) write_head();
  write_body();
  auto flushed = with_timeout(write_timeout_, [this] { return client_.flush(); });
  cut_short_ = !flushed;
  // Nothing more is sent for HEAD, so an endless stream would never learn that its client has left.
  return flushed && head_only_ ? errc::end_of_stream : flushed;
}

bool response::abandon() {
  // A chunked body shows that it is incomplete by lacking its last chunk. Any other needs a reset.
  if (!http11_) client_.socket().reset();
  return false;
}

bool response::finish() {
  if (cut_short_) return abandon();
  if (!streaming_) write_head();
  write_body();
  if (streaming_ && http11_ && !head_only_ && may_have_body()) send("0\r\n\r\n");
  constexpr std::size_t body_memory_kept = 4096;
  if (body_.capacity() > body_memory_kept) body_.shrink_to_fit();
  return keep_alive_ && !client_.write_error();
}

}  // namespace weft::http
