#include <weft/net/http/response.hpp>

#include <weft/core/detail/require.hpp>
#include <weft/net/shedder.hpp>
#include "core/src/fiber/scheduler.hpp"
#include "net/src/http/body_budget.hpp"
#include "net/src/http/patient_write.hpp"
#include "net/src/http/reset_watch.hpp"
#include "net/src/http/streamed_body.hpp"
#include "net/src/http/text.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <stdexcept>

namespace weft::http {

void response::require_unsent_head(const char* operation) const {
  if (!streaming_) return;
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
  status_ = status;
}

void response::set_content_length(std::uint64_t length) {
  require_unsent_head("setting the length");
  length_ = length;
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
  has_content_type_ |= detail::same_ignoring_case(name, "Content-Type");
  headers_.append(name).append(": ").append(value).append("\r\n");
}

void response::fail(int status, std::string_view message) {
  set_status(status);
  const std::string before = std::exchange(headers_, {});
  for (std::string_view rest = std::string_view(before).substr(0, wrappers_headers_);
       !rest.empty();) {
    const std::string_view line = detail::cut(rest, '\n');
    if (!detail::is_one_of(line.substr(0, line.find(':')), {"Content-Type", "Content-Encoding"})) {
      headers_.append(line).append("\n");
    }
  }
  wrappers_headers_ = headers_.size();
  has_content_type_ = false;
  length_.reset();
  body_.assign(message).append("\n");
}

duration response::patience() noexcept {
  return share_.is_held() ? share_.patience(write_timeout_) : write_timeout_;
}

bool response::shed_if_late() {
  if (shedder_ == nullptr || !shedder_->refuses(request_arrived_)) return false;
  fail(503, "the server is overloaded");
  add_header("Retry-After", "1");
  return true;
}

void response::begin(bool http11, bool head_only, bool keep_alive) {
  headers_.clear();
  wrappers_headers_ = 0;
  body_.clear();
  status_ = 200;
  length_.reset();
  body_sent_ = 0;
  has_content_type_ = streaming_ = cut_short_ = aborted_ = is_event_stream_ = false;
  http11_ = http11;
  head_only_ = head_only;
  keep_alive_ = keep_alive;
}

bool response::may_have_body() const noexcept {
  return status_ != 204 && status_ != 304;
}

void response::check_length(bool has_ended) const {
  if (!length_ || head_only_ || !may_have_body()) return;
  const std::uint64_t written = body_sent_ + body_.size();
  if (written > *length_ || (has_ended && written < *length_)) {
    throw std::logic_error(
        fmt::format("the response was declared to have {} bytes, but has {}", *length_, written));
  }
}

void response::begin_head() {
  const bool is_simulated = weft::detail::scheduler::required("a response").settings().simulated;
  if (const std::time_t second =
          is_simulated ? now().time_since_epoch() / std::chrono::seconds(1) : std::time(nullptr);
      second != date_time_) {
    date_time_ = second;
    date_ = fmt::format("\r\nDate: {:%a, %d %b %Y %H:%M:%S} GMT\r\n", fmt::gmtime(second));
  }
  if (status_ == 200) {
    scratch_.assign("HTTP/1.1 200 OK");
  } else {
    scratch_ = fmt::format("HTTP/1.1 {} {}", status_, detail::reason_phrase(status_));
  }
  scratch_.append(date_).append(headers_);
}

bool response::may_keep_alive() {
  if (request_body_ != nullptr) {
    // Another fiber may be reading, so the buffer cannot be looked at.
    if (!request_body_->response_begins(streaming_ && status_ < 300) || net::draining())
      return false;
  } else if (client_.buffered().empty() && net::draining()) {
    return false;  // Requests that have arrived are answered even while draining.
  }
  return !streaming_ || http11_ || length_;
}

void response::write_head() {
  keep_alive_ = may_keep_alive() && keep_alive_;
  begin_head();
  std::string& head = scratch_;
  if (may_have_body()) {
    if (!has_content_type_) head.append("Content-Type: text/plain; charset=utf-8\r\n");
    if (is_chunked()) {
      head.append("Transfer-Encoding: chunked\r\n");
    } else if (length_ || !streaming_) {
      head.append("Content-Length: ")
          .append(fmt::format_int(length_.value_or(body_.size())).c_str())
          .append("\r\n");
    }
  }
  if (!keep_alive_) {
    head.append("Connection: close\r\n");
  } else if (!http11_) {
    head.append("Connection: keep-alive\r\n");
  }
  detail::write_patiently(client_, head.append("\r\n"), patience());
}

void response::write_body() {
  if (!body_.empty() && !head_only_ && may_have_body()) {
    if (is_chunked()) {
      detail::write_chunk(client_, body_, patience());
    } else {
      detail::write_patiently(client_, body_, patience());
    }
    body_sent_ += body_.size();
  }
  body_.clear();
}

result<void> response::flush() {
  weft::detail::require_fiber("response::flush()");
  if (taken_over_) throw std::logic_error("the connection has been taken over: write to that");
  check_length(false);
  if (!streaming_) {
    if (!head_only_) watch_.begin(is_event_stream_);
    streaming_ = true;
    write_head();
  }
  write_body();
  const result<void> flushed = detail::flush_patiently(client_, patience());
  cut_short_ = !flushed;
  if (client_.write_error()) watch_.cancel_handler();
  // Nothing more is sent for HEAD, so an endless stream would never learn that its client has left.
  return flushed && head_only_ ? weft::errc::end_of_stream : flushed;
}

net::connection& response::take_over(std::string_view protocol) {
  weft::detail::require_fiber("response::take_over()");
  if (request_body_ != nullptr && !request_body_->has_ended()) {
    throw std::logic_error("the request's body must be read before its connection is taken over");
  }
  add_header("Upgrade", protocol);
  status_ = 101;
  streaming_ = taken_over_ = true;
  client_.rejoin();
  begin_head();
  client_.write(scratch_.append("Connection: Upgrade\r\n\r\n"));
  // After a failure, the caller's next read or write fails too.
  static_cast<void>(detail::flush_patiently(client_, patience()));
  return client_;
}

bool response::abandon() {
  // A body shows that it is incomplete by lacking its last chunk or its length. Any other needs a
  // reset.
  if (!http11_ && !length_) client_.reset();
  return false;
}

bool response::finish() {
  if (taken_over_) return false;
  if (cut_short_ || aborted_) return abandon();
  if (!streaming_) write_head();
  write_body();
  if (is_chunked() && !head_only_ && may_have_body())
    detail::write_patiently(client_, detail::last_chunk, patience());
  constexpr std::size_t body_memory_kept = 4096;
  if (body_.capacity() > body_memory_kept) body_.shrink_to_fit();
  return keep_alive_ && !client_.write_error();
}

}  // namespace weft::http
