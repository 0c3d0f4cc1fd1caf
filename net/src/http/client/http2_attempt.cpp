#include "net/src/http/client/http2_attempt.hpp"

#include <weft/core/cancellation.hpp>
#include "net/src/http/client/request_writer.hpp"
#include "net/src/http/h2/head_fields.hpp"

namespace weft::http::detail {
namespace {

/// A longer body is queued a piece at a time, since the request must keep it for another try.
constexpr std::size_t largest_queued = std::size_t{64} << 10;

bool needs_uploader(const client_request& request) noexcept {
  return request.body_source || request.body.size() > largest_queued;
}

}  // namespace

http2_attempt::~http2_attempt() {
  if (stream_) stream_->reset(h2::reason::cancel);
}

/// Runs `read` with the limit on silence, which counts from the end of the upload.
template <class F>
auto http2_attempt::patiently(const F& read) {
  for (time_point deadline = deadline_after(patience_);;) {
    auto outcome = with_deadline(deadline, read);
    if (outcome.error() != std::errc::timed_out || !check_cancelled()) return outcome;
    deadline = deadline_after(patience_, std::min(upload_ended_.load(), now()));
    if (deadline <= now()) return outcome;
  }
}

void http2_attempt::open() {
  const client_request& request = parts_.request;
  const field* const host = header_in(request, "Host");
  const std::string authority = host != nullptr ? host->value : parts_.where.authority();
  const std::optional<std::uint64_t> length = length_to_declare(request);
  const std::string length_text = length ? std::to_string(*length) : "";
  h2::head_fields head;
  head.add(":method", request.method);
  head.add(":scheme", parts_.where.is_secure ? "https" : "http");
  head.add(":authority", trimmed(authority));
  head.add(":path", parts_.where.target);
  if (header_in(request, "User-Agent") == nullptr) head.add("user-agent", "weft");
  for (const field& each : request.headers) {
    if (&each != host) head.add_if_allowed(each.name, each.value);
  }
  if (length) head.add("content-length", length_text);
  const bool is_whole = !needs_uploader(request);
  std::string body = is_whole ? request.body : std::string();
  stream_ = link_->open({.head = head.all(), .body = &body, .is_last = is_whole});
}

result<void> http2_attempt::begin(std::uint64_t most_bytes) {
  if (const auto allowed = check_cancelled(); !allowed) return allowed;
  open();
  if (!stream_) return make_error_code(errc::stream_refused);
  if (needs_uploader(parts_.request)) {
    upload_ended_.store(never);
    uploader_ = spawn({.name = "sending a request"}, [this] { upload(); });
  }
  if (const auto heard = patiently([this] { return stream_->await_head(); }); !heard)
    return cause_of(heard.error());
  has_heard_ = true;
  parts_.headers = std::move(stream_->head.fields);
  parts_.head = {.status = stream_->head.status};
  if (parts_.head.status > 599) return make_error_code(errc::malformed);
  if (const auto length = parts_.headers.first("content-length"))
    parts_.head.length = whole_number<std::uint64_t>(*length);
  bytes_allowed_ = most_bytes;
  const bool has_body = parts_.request.method != "HEAD" && parts_.head.status != 304;
  if (has_body && parts_.head.length.value_or(0) > most_bytes) return weft::errc::too_long;
  return {};
}

/// A source that has been called cannot give its pieces again.
bool http2_attempt::was_unheard() noexcept {
  return !has_heard_ && (!stream_ || !parts_.request.body_source);
}

void http2_attempt::upload() noexcept {
  try {
    upload_failure_ = parts_.request.body_source ? send_from_source() : send_body();
  } catch (...) {
    source_exception_ = std::current_exception();
    upload_failure_ = errc::incomplete;
  }
  upload_ended_.store(now());
  // If the server has ended the stream, its response or its reset says all that is to be said.
  if (upload_failure_ == std::errc::timed_out || (upload_failure_ && !stream_->failure())) {
    upload_was_given_up_.store(true);
    stream_->reset(h2::reason::cancel);
  }
  upload_is_over_.set();
}

std::error_code http2_attempt::send_body() {
  std::string piece;
  for (std::string_view rest = parts_.request.body; !rest.empty();) {
    if (const auto room = stream_->await_room(patience_); !room) return room.error();
    piece = rest.substr(0, largest_queued);
    rest.remove_prefix(piece.size());
    if (const auto sent = stream_->send({.body = &piece, .is_last = rest.empty()}); !sent)
      return sent.error();
  }
  return stream_->await_written(patience_).error();
}

std::error_code http2_attempt::send_from_source() {
  const std::optional<std::uint64_t> length = parts_.request.content_length;
  // The last byte waits until the source has ended, since a proxy may pass the body on by its
  // length alone.
  std::string bytes;
  std::string last_byte;
  for (std::uint64_t taken = 0;;) {
    if (const auto room = stream_->await_room(patience_); !room) return room.error();
    const body_piece next = parts_.request.body_source();
    if (!next) return next.error();
    const std::optional<std::string_view> piece = *next;
    if (!piece) {
      if (length && taken < *length) return errc::wrong_length;
      const result<void> sent = stream_->send({.body = &last_byte, .is_last = true});
      return (sent ? stream_->await_written(patience_) : sent).error();
    }
    if (piece->empty()) continue;
    taken += piece->size();
    if (length && taken > *length) return errc::wrong_length;
    if (taken == length) last_byte = piece->back();
    bytes = piece->substr(0, piece->size() - last_byte.size());
    if (const auto sent = stream_->send({.body = &bytes}); !sent) return sent.error();
  }
}

/// If the reader has failed only because the uploader gave up, this returns or throws why it did.
std::error_code http2_attempt::cause_of(std::error_code error) {
  if (!uploader_.joinable()) return error;
  // The uploader may have reset the stream when its time ran out, and be about to say so.
  if (stream_->failure() || upload_was_given_up_.load()) uploader_ = {};
  if (!upload_was_given_up_.load()) return error;
  if (source_exception_) std::rethrow_exception(std::exchange(source_exception_, nullptr));
  return upload_failure_;
}

/// A server that says yes may still be reading. If its answer is no, the rest is not wanted.
bool http2_attempt::awaits_upload() noexcept {
  return parts_.head.status < 300 && uploader_.joinable() && !upload_is_over_.is_set() &&
         !stream_->failure();
}

bool http2_attempt::is_ready() {
  return stream_->is_ready() && !(stream_->has_input_ended() && awaits_upload());
}

body_piece http2_attempt::read_body() {
  const body_piece piece = patiently([this] { return stream_->read(); });
  if (!piece) return check_cancelled() ? cause_of(piece.error()) : piece.error();
  if (const std::optional<std::string_view> bytes = *piece) {
    if (bytes->size() > bytes_allowed_) return weft::errc::too_long;
    bytes_allowed_ -= bytes->size();
    return piece;
  }
  if (awaits_upload()) {
    if (const auto waited = upload_is_over_.wait(); !waited) return waited.error();
  }
  const std::error_code failure = parts_.head.status < 300 ? cause_of({}) : std::error_code();
  return failure ? body_piece(failure) : piece;
}

}  // namespace weft::http::detail
