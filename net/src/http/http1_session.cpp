#include "net/src/http/http1_session.hpp"

#include <weft/core/cancellation.hpp>
#include <weft/core/detail/wait.hpp>
#include "net/src/http/date.hpp"
#include "net/src/http/patient_write.hpp"

#include <fmt/format.h>

#include <stdexcept>

namespace weft::http::detail {

void http1_session::run(duration time_used) {
  while (answer_one(context_.bounds.header_timeout - std::exchange(time_used, {})) &&
         flush_unless_pipelined())
    weft::detail::spend_budget();
}

bool http1_session::answer_one(duration time_for_head) {
  request_parser parser(client_, context_.bounds, asked_);
  std::optional<streamed_body> stream;
  begin_request();
  request_body_ = nullptr;
  bool is_shed = false;
  try {
    if (!parser.read_head(time_for_head)) return false;
    if (context_.shedder) asked_.arrived = context_.shedder->arrived();
    is_shed = is_late();
    if (const auto body = streaming(is_shed)) {
      asked_.stream = request_body_ =
          &stream.emplace(client_, context_.bounds, parser, body->body_bytes);
    } else {
      parser.read_whole_body(share_);
    }
  } catch (const refusal& refused) {
    drop_body();
    refuse(refused, now());
    return false;
  }

  begin_response(parser.head().keeps_alive);
  const time_point start = now();
  if (!context_.shedder) asked_.arrived = start;
  if (is_shed) shed();
  const bool whole = is_shed || handle();
  watch_.end();
  drop_body();
  if (const refusal* const refused = body_failure(); refused != nullptr && !answer_.is_streaming) {
    refuse(*refused, start);
    return false;
  }
  // A client that leaves in the middle of a stream is no fault of the server.
  count(whole || !check_cancelled() ? answer_.status : 500, now() - start);
  if (!whole || body_failure() != nullptr) return abandon();
  const bool goes_on = finish();
  if (!stream || stream->has_ended()) return goes_on;
  if (goes_on) return stream->skip_rest();
  discard_the_rest();
  return false;
}

void http1_session::refuse(const refusal& refused, time_point start) {
  if (refused.status == refusal::unanswerable) return;
  begin_response(false);
  fail(refused.status, refused.cause);
  count(refused.status, now() - start);
  finish();
  if (refused.status != 408) discard_the_rest();
}

/// Many clients read nothing until they have sent their whole request. If the connection closed
/// before that, they would see a failed write and never the refusal.
void http1_session::discard_the_rest() {
  constexpr duration longest_pause = std::chrono::seconds(5);
  constexpr duration longest_in_all = std::chrono::seconds(30);
  const auto end_output = [this] { return client_.stream().shutdown_write(); };
  if (!flush_output() || !with_timeout(context_.bounds.write_timeout, end_output)) return;
  with_timeout(longest_in_all, [&] {
    do {
      client_.consume(client_.buffered().size());
    } while (with_timeout(longest_pause, [this] { return client_.fill(); }));
  });
}

/// The next read would flush too, but under the deadline for idleness.
bool http1_session::flush_unless_pipelined() {
  if (client_.buffered().empty()) return flush_output();
  client_.between_requests();
  return !client_.write_error();
}

bool http1_session::flush_output() {
  return flush_patiently(client_, context_.bounds.write_timeout).has_value();
}

bool http1_session::has_lost_client() noexcept {
  return static_cast<bool>(client_.write_error());
}

void http1_session::begin_head() {
  if (answer_.status == 200) {
    head_.assign("HTTP/1.1 200 OK");
  } else {
    head_ = fmt::format("HTTP/1.1 {} {}", answer_.status, reason_phrase(answer_.status));
  }
  head_.append("\r\nDate: ").append(present_date().view()).append("\r\n").append(answer_.headers);
}

bool http1_session::may_keep_alive() {
  if (request_body_ != nullptr) {
    // Another fiber may be reading, so the buffer cannot be looked at.
    if (!request_body_->response_begins(answer_.is_streaming && answer_.status < 300) ||
        net::draining())
      return false;
  } else if (client_.buffered().empty() && net::draining()) {
    return false;  // Requests that have arrived are answered even while draining.
  }
  return !answer_.is_streaming || asked_.is_http11 || answer_.length;
}

void http1_session::write_head() {
  answer_.keeps_alive = may_keep_alive() && answer_.keeps_alive;
  begin_head();
  if (answer_.may_have_body()) {
    if (!answer_.has_content_type) head_.append("Content-Type: text/plain; charset=utf-8\r\n");
    if (is_chunked()) {
      head_.append("Transfer-Encoding: chunked\r\n");
    } else if (answer_.length || !answer_.is_streaming) {
      head_.append("Content-Length: ")
          .append(fmt::format_int(answer_.length.value_or(answer_.body.size())).c_str())
          .append("\r\n");
    }
  }
  if (!answer_.keeps_alive) {
    head_.append("Connection: close\r\n");
  } else if (!asked_.is_http11) {
    head_.append("Connection: keep-alive\r\n");
  }
  write_patiently(client_, head_.append("\r\n"), patience());
}

void http1_session::write_body() {
  if (!answer_.body.empty() && !answer_.is_head_only && answer_.may_have_body()) {
    if (is_chunked()) {
      write_chunk(client_, answer_.body, patience());
    } else {
      write_patiently(client_, answer_.body, patience());
    }
    answer_.body_sent += answer_.body.size();
  }
  answer_.body.clear();
}

result<void> http1_session::flush() {
  if (!answer_.is_streaming) {
    if (!answer_.is_head_only) watch_.begin(answer_.is_event_stream);
    answer_.is_streaming = true;
    write_head();
  }
  write_body();
  const result<void> flushed = flush_patiently(client_, patience());
  if (client_.write_error()) watch_.cancel_handler();
  return flushed;
}

net::connection& http1_session::switch_to(std::string_view protocol) {
  if (request_body_ != nullptr && !request_body_->has_ended()) {
    throw std::logic_error("the request's body must be read before its connection is taken over");
  }
  reply_.add_header("Upgrade", protocol);
  answer_.status = 101;
  answer_.is_streaming = answer_.is_taken_over = true;
  client_.rejoin();
  begin_head();
  client_.write(head_.append("Connection: Upgrade\r\n\r\n"));
  // After a failure, the caller's next read or write fails too.
  static_cast<void>(flush_patiently(client_, patience()));
  return client_;
}

/// Ends a streamed body so that the client sees that it is incomplete.
bool http1_session::abandon() {
  // A body shows that it is incomplete by lacking its last chunk or its length. Any other needs a
  // reset.
  if (!asked_.is_http11 && !answer_.length) client_.reset();
  return false;
}

/// Writes the rest of the response to the connection's buffer.
bool http1_session::finish() {
  if (answer_.is_taken_over) return false;
  if (answer_.is_cut_short || answer_.is_aborted) return abandon();
  if (!answer_.is_streaming) write_head();
  write_body();
  if (is_chunked() && !answer_.is_head_only && answer_.may_have_body())
    write_patiently(client_, last_chunk, patience());
  constexpr std::size_t body_memory_kept = 4096;
  if (answer_.body.capacity() > body_memory_kept) answer_.body.shrink_to_fit();
  return answer_.keeps_alive && !client_.write_error();
}

}  // namespace weft::http::detail
