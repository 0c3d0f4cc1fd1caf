#include "net/src/grpc/served_call.hpp"

#include <weft/core/cancellation.hpp>
#include <weft/core/detail/panic.hpp>
#include <weft/core/detail/require.hpp>
#include "net/src/grpc/fields.hpp"
#include "net/src/http/text.hpp"
#include "net/src/interruption.hpp"

#include <fmt/core.h>

namespace weft::grpc {
namespace detail {
namespace {

namespace h2 = http::detail::h2;

status status_of_stream(std::error_code failure) {
  if (const auto allowed = check_cancelled(); !allowed) return status(allowed.error());
  if (failure == std::errc::no_buffer_space)
    return {code::resource_exhausted, "the server has no room for this message now"};
  return {code::cancelled, "the client has gone"};
}

/// Whether it only says that the call has been cancelled, or that its deadline has passed.
bool is_own_interruption(const std::exception_ptr& thrown) noexcept {
  try {
    std::rethrow_exception(thrown);
  } catch (const std::system_error& failure) {
    return net::detail::is_interruption(failure.code());
  } catch (...) {
    return false;
  }
}

}  // namespace

void served_call::answer(const http::request& incoming, http::response& reply,
                         std::size_t message_bytes, handler handle) {
  auto* const exchange = dynamic_cast<h2::server_exchange*>(&http::detail::responder::of(reply));
  if (exchange == nullptr) return reply.fail(505, "gRPC needs HTTP/2");
  if (!is_grpc(incoming.header("content-type")))
    return reply.fail(415, "a gRPC call has the Content-Type application/grpc");
  reply.add_header("content-type", content_type);
  if (incoming.header("grpc-encoding")) reply.add_header("grpc-accept-encoding", "identity");
  exchange->has_date = false;
  const status ended = served_call(incoming, reply, *exchange, message_bytes).run(handle);
  if (ended) exchange->unsent_body().clear();
  add_status(ended, exchange->trailers);
  exchange->counted_status = http_status_for(ended.code);
}

status served_call::run(handler handle) {
  time_point deadline = never;
  if (const auto text = request.header("grpc-timeout")) {
    const std::optional<duration> timeout = timeout_in(*text);
    if (!timeout) return {code::internal, "the grpc-timeout is malformed"};
    deadline = deadline_after(*timeout, exchange.source().head.arrived);
  }
  return with_deadline(deadline, [&] {
    if (const auto allowed = check_cancelled(); !allowed) return status(allowed.error());
    const status ended = outcome_of(handle);
    // A handler that has overlooked a failure must not make its call look complete.
    if (const auto allowed = check_cancelled(); !allowed) return status(allowed.error());
    return ended ? ended : read_failure_ ? read_failure_ : lost_reply;
  });
}

status served_call::outcome_of(handler handle) {
  try {
    return handle(*this).error();
  } catch (const error& thrown) {
    if (thrown.status()) return thrown.status();
  } catch (...) {
    if (!is_own_interruption(std::current_exception())) {
      weft::detail::report_unobserved(fmt::format("a gRPC handler ({})", request.route()),
                                      std::current_exception());
    }
  }
  return {code::unknown, "the server could not answer this call"};
}

next<std::string> served_call::read(bool keeps_room) {
  weft::detail::require_fiber("reading a gRPC call");
  if (read_failure_) return read_failure_;
  // Messages that have arrived need no wait, but the handler must still stop and yield in time.
  if (const auto allowed = weft::detail::begin_operation("reading a gRPC call"); !allowed)
    return status(allowed.error());
  next<std::string> message = assemble();
  if (!message && !check_cancelled()) return message;
  read_failure_ = message.error();
  if (http::detail::body_share& share = exchange.share(); share.is_held()) {
    keeps_room&& message ? share.note_arrival() : share.release();
  }
  return message;
}

next<std::string> served_call::assemble() {
  http::detail::body_share& share = exchange.share();
  for (;;) {
    next<std::string> message = messages_.take();
    if (!message || *message) return message;
    // A stream may rest between its messages for as long as it likes, but not within one.
    const bool is_within = !messages_.is_between_messages();
    if (messages_.size() > 0) {
      if (const auto taken = share.grow_to(messages_.size(), messages_.declared_size()); !taken)
        return status_of_stream(taken.error());
    }
    const http::body_piece piece =
        with_timeout(is_within ? exchange.bounds().body_timeout : duration::max(),
                     [&] { return h2::read_holding(share, exchange.source()); });
    if (piece.error() == std::errc::timed_out && check_cancelled())
      return status(code::deadline_exceeded, "a message took too long to arrive");
    if (!piece) return status_of_stream(piece.error());
    const std::optional<std::string_view> bytes = *piece;
    if (!bytes && is_within) return status(code::internal, "the last message is incomplete");
    if (!bytes) return std::nullopt;
    messages_.add(*bytes);
  }
}

}  // namespace detail

metadata server_call::headers() const {
  return detail::metadata_in(served_.request.headers());
}

std::optional<std::string> server_call::header(std::string_view name) const {
  for (const http::field& each : served_.request.headers()) {
    if (!http::detail::same_ignoring_case(each.name, name)) continue;
    metadata found = detail::metadata_in({&each, 1});
    if (!found.entries.empty()) return std::move(found.entries.front().value);
  }
  return std::nullopt;
}

void server_call::add_header(std::string_view name, std::string_view value) {
  const http::field made = detail::as_field(name, value);
  served_.reply.add_header(made.name, made.value);
  served_.exchange.keeps_trailers_apart = true;
}

void server_call::add_trailer(std::string_view name, std::string_view value) {
  served_.exchange.trailers.push_back(detail::as_field(name, value));
}

const http::request& server_call::request() const noexcept {
  return served_.request;
}

result<void> server_call::send_headers() {
  std::string nothing;
  const weft::result<void> sent = served_.exchange.send_whole(nothing);
  return sent ? status() : detail::status_of_stream(sent.error());
}

next<std::string> server_call::read_bytes() {
  return served_.read(false);
}

result<std::string> server_call::read_only_message() {
  // Without this, a client could hold a call open for ever without making it.
  result<std::string> message = with_timeout(served_.exchange.bounds().body_timeout, [&] {
    return detail::only_message([&] { return served_.read(true); });
  });
  if (message.error() == code::deadline_exceeded && check_cancelled())
    return status(code::deadline_exceeded, "the request took too long to arrive");
  return message;
}

result<void> server_call::write_bytes(result<std::string> message) {
  std::string body;
  if (const status failure =
          message ? detail::append_framed(*message, body).error() : message.error())
    return served_.lost_reply = failure;
  const weft::result<void> sent = served_.exchange.send_whole(body);
  return sent ? status() : detail::status_of_stream(sent.error());
}

result<void> server_call::finish_with(result<std::string> message) {
  if (!message) return message.error();
  return detail::append_framed(*message, served_.exchange.unsent_body());
}

}  // namespace weft::grpc
