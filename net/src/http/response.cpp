#include <weft/net/http/response.hpp>

#include <weft/core/detail/require.hpp>
#include "net/src/http/responder.hpp"
#include "net/src/http/text.hpp"

#include <fmt/format.h>

#include <stdexcept>

namespace weft::http {

void response::require_unsent_head(const char* operation) const {
  if (!parts_.is_streaming) return;
  throw std::logic_error(
      fmt::format("{} comes too late, since the response's head has been sent: do it before "
                  "flush(), or in a wrapper before next()",
                  operation));
}

void response::set_status(int status) {
  require_unsent_head("setting the status");
  if (status < 200 || status > 599) {
    throw std::invalid_argument(fmt::format("{} is not a final HTTP status", status));
  }
  parts_.status = status;
}

void response::set_content_length(std::uint64_t length) {
  require_unsent_head("setting the length");
  parts_.length = length;
}

void response::add_header(std::string_view name, std::string_view value) {
  require_unsent_head("adding a header");
  if (!detail::is_token(name)) throw std::invalid_argument("a header's name must be a token");
  if (detail::has_control_character(value)) {
    throw std::invalid_argument(fmt::format("header {} has a control character in it", name));
  }
  if (detail::is_framing(name) || detail::same_ignoring_case(name, "Date")) {
    throw std::invalid_argument(fmt::format("header {} is set by the server", name));
  }
  parts_.has_content_type |= detail::same_ignoring_case(name, "Content-Type");
  parts_.headers.append(name).append(": ").append(value).append("\r\n");
}

void response::fail(int status, std::string_view message) {
  set_status(status);
  const std::string before = std::exchange(parts_.headers, {});
  for (std::string_view rest = std::string_view(before).substr(0, parts_.wrappers_headers);
       !rest.empty();) {
    const std::string_view line = detail::cut(rest, '\n');
    if (!detail::is_one_of(line.substr(0, line.find(':')), {"Content-Type", "Content-Encoding"})) {
      parts_.headers.append(line).append("\n");
    }
  }
  parts_.wrappers_headers = parts_.headers.size();
  parts_.has_content_type = false;
  parts_.length.reset();
  parts_.body.assign(message).append("\n");
}

bool response::shed_if_late() {
  return sender_.shed_if_late();
}

void detail::response_parts::check_length(bool has_ended) const {
  if (!length || is_head_only || !may_have_body()) return;
  const std::uint64_t written = body_sent + body.size();
  if (written > *length || (has_ended && written < *length)) {
    throw std::logic_error(
        fmt::format("the response was declared to have {} bytes, but has {}", *length, written));
  }
}

result<void> response::flush() {
  weft::detail::require_fiber("response::flush()");
  if (parts_.is_taken_over)
    throw std::logic_error("the connection has been taken over: write to that");
  parts_.check_length(false);
  const result<void> flushed = sender_.flush();
  parts_.is_cut_short = !flushed;
  // Nothing more is sent for HEAD, so an endless stream would never learn that its client has left.
  return flushed && parts_.is_head_only ? weft::errc::end_of_stream : flushed;
}

net::connection& response::take_over(std::string_view protocol) {
  weft::detail::require_fiber("response::take_over()");
  return sender_.switch_to(protocol);
}

}  // namespace weft::http
