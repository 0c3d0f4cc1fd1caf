#include "net/src/grpc/outgoing_call.hpp"

#include <weft/core/cancellation.hpp>
#include <weft/core/detail/require.hpp>
#include <weft/net/http/errors.hpp>
#include "net/src/grpc/fields.hpp"
#include "net/src/http/h2/head_fields.hpp"

#include <fmt/core.h>

#include <mutex>
#include <stdexcept>

namespace weft::grpc::detail {
namespace {

using http::detail::h2::reason;

/// Each instance of a service may be stopping just as the call reaches it.
constexpr int most_refused_tries = 8;

code code_for_reset(reason why) noexcept {
  if (why == reason::refused_stream) return code::unavailable;
  if (why == reason::cancel) return code::cancelled;
  if (why == reason::inadequate_security) return code::permission_denied;
  return why == reason::enhance_your_calm ? code::resource_exhausted : code::internal;
}

}  // namespace

result<void> outgoing_call::begin(std::string_view path, const std::string* only_request,
                                  const call_options& options) {
  weft::detail::require_fiber("a grpc::client's call");
  try {
    service_in(path);
    for (const auto& [name, value] : options.metadata.entries)
      metadata_.push_back(as_field(name, value));
  } catch (const std::invalid_argument& refused) {
    return status(code::invalid_argument, refused.what());
  }
  path_ = path;
  has_one_request_ = only_request != nullptr;
  if (has_one_request_) {
    if (const auto framed = append_framed(*only_request, only_request_.emplace()); !framed)
      return framed;
  }
  waits_for_ready_ = options.wait_for_ready;
  deadline_ = current_deadline();
  // A stream of requests is not kept, so it begins only once its head has gone out.
  for (;; ++refusals_) {
    if (const auto opened = open_stream(); !opened || has_one_request_) return opened;
    const std::error_code failure = stream().await_written(duration::max()).error();
    if (failure != http::errc::stream_refused || refusals_ == most_refused_tries)
      return status(check_cancelled().error());
  }
}

result<void> outgoing_call::open_stream() {
  carrier made;
  while (!made.stream) {
    is_choosing_ = true;
    result<balancer::choice> chosen = servers_.choose(waits_for_ready_, is_cancelled_);
    is_choosing_ = false;
    if (!chosen) return chosen.error();
    made.server = std::move(*chosen);
    const std::string timeout = deadline_ != never ? timeout_text(deadline_ - now()) : "";
    http::detail::h2::head_fields head;
    head.add(":method", "POST");
    head.add(":scheme", servers_.options.tls ? "https" : "http");
    head.add(":authority", made.server.where->authority);
    head.add(":path", path_);
    head.add("te", "trailers");
    head.add("content-type", content_type);
    head.add("grpc-accept-encoding", "identity");
    if (!timeout.empty()) head.add("grpc-timeout", timeout);
    for (const auto& [name, value] : metadata_) head.add(name, value);
    std::string body = only_request_.value_or("");
    made.stream =
        made.server.link->open({.head = head.all(), .body = &body, .is_last = has_one_request_});
  }
  const std::lock_guard held(lock_);
  std::swap(carrier_, made);
  if (is_cancelled_) stream().reset(reason::cancel);
  return {};
}

void outgoing_call::cancel() noexcept {
  is_cancelled_ = true;
  if (is_choosing_) servers_.wake_choosers();
  const std::lock_guard held(lock_);
  if (carrier_.stream) stream().reset(reason::cancel);
}

result<void> outgoing_call::write(std::string_view message) {
  weft::detail::require_fiber("writing to a gRPC call");
  if (has_one_request_) throw std::logic_error("a call from open_with() takes no more requests");
  std::string body;
  if (const auto framed = append_framed(message, body); !framed) return framed;
  weft::result<void> sent =
      with_deadline(deadline_, [this] { return stream().await_room(duration::max()); });
  const bool has_ended = stream().has_input_ended();
  if (sent && !has_ended) sent = stream().send({.body = &body});
  if (sent && !has_ended) return {};
  if (stream().has_input_ended()) {
    const status ended = status_at_end();
    return ended ? ended : status(code::failed_precondition, "the server has ended the call");
  }
  if (sent.error() == errc::closed) throw std::logic_error("write() after finish_writing()");
  return status_of_failure(sent.error());
}

void outgoing_call::finish_writing() {
  weft::detail::require_fiber("finishing a gRPC call's requests");
  if (has_one_request_) return;
  // A writer that was interrupted has most likely not written everything. The server must not take
  // its requests for complete.
  if (!check_cancelled() || now() >= deadline_) return stream().reset(reason::cancel);
  // If the call has ended, the reader learns why.
  static_cast<void>(stream().send({.is_last = true}));
}

result<void> outgoing_call::await_headers() {
  weft::detail::require_fiber("reading a gRPC call");
  if (has_headers_) return {};
  if (ended_) return *ended_;
  const result<void> heard = with_deadline(deadline_, [this]() -> result<void> {
    for (;;) {
      const weft::result<void> arrived = stream().await_head();
      if (arrived) return {};
      if (arrived.error() != http::errc::stream_refused || !has_one_request_ || is_cancelled_ ||
          refusals_ == most_refused_tries)
        return status_of_failure(arrived.error());
      if (const auto again = open_stream(); !again) return again;
      ++refusals_;
    }
  });
  if (!heard) return end_with(heard.error());
  has_headers_ = true;
  only_request_.reset();
  const http::detail::h2::message_head& head = stream().head;
  if (head.status != 200 || !is_grpc(head.fields.first("content-type"))) end_with(status_at_end());
  return {};
}

next<std::string> outgoing_call::read() {
  if (const auto heard = await_headers(); !heard) return heard.error();
  if (ended_) return *ended_ ? next<std::string>(*ended_) : std::nullopt;
  next<std::string> message = with_deadline(deadline_, [this] { return assemble(); });
  if (!message) return end_with(message.error());
  if (!*message) end_with({});
  return message;
}

next<std::string> outgoing_call::assemble() {
  if (const auto allowed = weft::detail::begin_operation("reading a gRPC call"); !allowed)
    return status(allowed.error());
  if (is_cancelled_) return status(make_error_code(std::errc::operation_canceled));
  for (;;) {
    next<std::string> message = messages_.take();
    if (!message || *message) return message;
    const http::body_piece piece = stream().read();
    if (!piece) return status_of_failure(piece.error());
    if (const std::optional<std::string_view> bytes = *piece) {
      messages_.add(*bytes);
      continue;
    }
    if (status ended = status_at_end()) return ended;
    if (messages_.is_between_messages()) return std::nullopt;
    return status(code::internal, "the last message is incomplete");
  }
}

/// Ends the call, unless it is only the calling fiber's own wait that has been interrupted.
status outgoing_call::end_with(status ended) {
  const bool is_own =
      (ended == code::cancelled || ended == code::deadline_exceeded) && !check_cancelled();
  if (is_own && now() < deadline_) return ended;
  stream().reset(reason::cancel);
  return ended_.emplace(std::move(ended));
}

/// It needs the head, and for a response of gRPC's own also the end of the input.
status outgoing_call::status_at_end() const {
  const http::detail::h2::message_head& head = stream().head;
  // A response without messages may have its status in its head.
  std::optional<status> told = status_in(head.fields);
  if (head.status != 200 || !is_grpc(head.fields.first("content-type"))) {
    if (told && *told) return *told;
    return {code_for_http(head.status),
            fmt::format("{} has answered with the HTTP status {}, and not with gRPC",
                        carrier_.server.where->address, head.status)};
  }
  if (head.has_body) told = status_in(stream().trailers);
  return told.value_or(status(code::internal, "the server has sent no status"));
}

status outgoing_call::status_of_failure(std::error_code failure) const {
  if (is_cancelled_) failure = make_error_code(std::errc::operation_canceled);
  // A server may reset the stream at the deadline, before this side's timer has fired.
  if (now() >= deadline_) failure = make_error_code(std::errc::timed_out);
  if (failure == std::errc::operation_canceled || failure == std::errc::timed_out)
    return status(failure);
  const code found = failure == errc::too_long             ? code::resource_exhausted
                     : failure == http::errc::stream_reset ? code_for_reset(stream().reset_reason())
                                                           : code::unavailable;
  return {found, fmt::format("{}: {}", carrier_.server.where->address, failure.message())};
}

reply_metadata outgoing_call::received() const {
  if (!has_headers_) return {};
  const http::detail::h2::message_head& head = stream().head;
  if (!head.has_body) return {{}, metadata_in(head.fields.all())};
  const bool has_trailers = ended_ && stream().has_input_ended();
  return {metadata_in(head.fields.all()),
          has_trailers ? metadata_in(stream().trailers.all()) : metadata()};
}

}  // namespace weft::grpc::detail
