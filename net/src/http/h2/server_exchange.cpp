#include "net/src/http/h2/server_exchange.hpp"

#include <weft/core/cancellation.hpp>
#include "net/src/http/date.hpp"
#include "net/src/http/h2/head_fields.hpp"
#include "net/src/http/h2/server_link.hpp"
#include "net/src/http/request_checks.hpp"

#include <fmt/format.h>

#include <stdexcept>

namespace weft::http::detail::h2 {
namespace {

/// This status is only counted, and never sent.
constexpr int given_up_by_client = 499;

refusal too_slow() {
  return {408, "the request's body took too long to arrive", make_error_code(std::errc::timed_out)};
}

refusal over_limit(std::uint64_t most_bytes) {
  return {413, fmt::format("the body exceeds {} bytes", most_bytes), weft::errc::too_long};
}

/// HTTP/2 lets a client split its cookies among several headers, but handlers expect one.
void join_cookies(field_list& fields) {
  if (fields.count("cookie") < 2) return;
  std::string all;
  for (const field& each : fields.all()) {
    if (each.name == "cookie") all.append(all.empty() ? "" : "; ").append(each.value);
  }
  fields.set("cookie", all);
}

}  // namespace

body_piece read_holding(body_share& share, stream& source) {
  if (share.next_look() == never) return source.read();
  while (!source.is_ready()) {
    if (!share.may_go_on()) return std::errc::no_buffer_space;
    const body_piece piece = with_deadline(share.next_look(), [&] { return source.read(); });
    if (piece.error() != std::errc::timed_out || !check_cancelled()) return piece;
  }
  return source.read();
}

server_exchange::server_exchange(const client_context& context, server_link& owner, stream& asked)
    : responder(context), link_(owner), stream_(asked) {}

time_point server_exchange::run() {
  bool is_shed = false;
  try {
    take_head();
    is_shed = is_late();
    if (const auto body = streaming(is_shed)) {
      limit_body(body->body_bytes);
      asked_.stream = this;
    } else {
      read_whole_body();
    }
  } catch (const refusal& refused) {
    drop_body();
    refuse(refused, {});
    return now();
  }

  begin_response(true);
  const time_point start = now();
  if (!context_.shedder) asked_.arrived = start;
  if (is_shed) shed();
  const bool whole = is_shed || handle();
  drop_body();
  if (failure_ && !answer_.is_streaming) {
    refuse(*failure_, now() - start);
    return now();
  }
  count(status_to_count(whole), now() - start);
  if (!whole || failure_ || answer_.is_cut_short || answer_.is_aborted) {
    stream_.reset(reason::internal_error);
  } else {
    finish();
  }
  return now();
}

/// A client that gives its request up is no fault of the server.
int server_exchange::status_to_count(bool is_whole) const noexcept {
  if (!check_cancelled()) return answer_.is_streaming ? answer_.status : given_up_by_client;
  if (!is_whole) return 500;
  return counted_status != 0 ? counted_status : answer_.status;
}

void server_exchange::take_head() {
  message_head& head = stream_.head;
  asked_.method = std::move(head.method);
  asked_.target = std::move(head.target);
  asked_.fields = std::move(head.fields);
  asked_.has_body = head.has_body;
  asked_.arrived = head.arrived;
  asked_.is_http2 = true;
  if (head.is_too_long) {
    throw refusal{431, fmt::format("the headers exceed {} bytes", context_.bounds.header_bytes)};
  }
  if (head.authority) {
    if (asked_.method == "CONNECT") asked_.target = *head.authority;
    asked_.fields.set("host", *head.authority);
  }
  join_cookies(asked_.fields);
  if (const auto length = asked_.fields.first("content-length"))
    asked_.length = whole_number<std::uint64_t>(*length);
  check_target_and_host(asked_);
  expects_continue_ = asks_to_continue(asked_) && head.has_body;
}

void server_exchange::limit_body(std::uint64_t most_bytes) {
  most_body_bytes_ = most_bytes;
  if (asked_.length.value_or(0) > most_bytes) throw over_limit(most_bytes);
}

body_piece server_exchange::read_piece() {
  if (failure_) return failure_->error;
  if (std::exchange(expects_continue_, false)) stream_.send_continue();
  body_piece piece = read_holding(share_, stream_);
  if (!piece) return piece;
  body_bytes_ += piece->value_or(std::string_view()).size();
  if (body_bytes_ <= most_body_bytes_) return piece;
  return failure_.emplace(over_limit(most_body_bytes_)).error;
}

body_piece server_exchange::read() {
  body_piece piece = with_timeout(context_.bounds.body_timeout, [this] { return read_piece(); });
  if (piece || failure_) return piece;
  if (stream_.failure()) {
    failure_ = refusal{.error = piece.error()};
  } else if (check_cancelled()) {
    failure_ = too_slow();
  }
  return piece;
}

void server_exchange::read_whole_body() {
  if (!asked_.has_body) return;
  const limits& bounds = context_.bounds;
  limit_body(bounds.body_bytes);
  const auto give_up = [this](std::error_code error) {
    if (error == std::errc::no_buffer_space) throw refusal{503, no_room_for_body};
    if (error == std::errc::timed_out && check_cancelled()) throw too_slow();
    throw failure_.value_or(refusal{.error = error});
  };
  for (time_point due = deadline_after(bounds.body_timeout);;) {
    const body_piece piece = with_deadline(due, [this] { return read_piece(); });
    if (!piece) give_up(piece.error());
    const std::optional<std::string_view> bytes = *piece;
    if (!bytes) break;
    const time_point last_look = share_.next_look();
    const result<void> taken = share_.grow_to(asked_.body.size() + bytes->size(),
                                              asked_.length.value_or(bounds.body_bytes));
    if (!taken) give_up(taken.error());
    // A wait was not the client's fault.
    if (share_.next_look() != last_look) due = deadline_after(bounds.body_timeout);
    asked_.body += *bytes;
  }
  share_.note_arrival();
}

void server_exchange::refuse(const refusal& refused, duration taken) {
  const bool is_answerable = refused.status != refusal::unanswerable;
  count(is_answerable ? refused.status : given_up_by_client, taken);
  if (!is_answerable) return stream_.reset(reason::cancel);
  begin_response(true);
  fail(refused.status, refused.cause);
  finish();
}

result<void> server_exchange::send(std::string& bytes, bool is_last) {
  const bool has_no_body = answer_.is_head_only || !answer_.may_have_body();
  const std::uint64_t length = answer_.length.value_or(bytes.size());
  if (has_no_body) bytes.clear();
  answer_.body_sent += bytes.size();
  output next{.body = &bytes,
              .is_last = is_last || has_no_body,
              .stops_input = is_last && !trailers.empty()};
  if (std::exchange(is_head_queued_, true)) {
    if (is_last) next.trailers = std::move(trailers);
    return has_no_body ? result<void>() : stream_.send(std::move(next));
  }

  const fmt::format_int status(answer_.status);
  const fmt::format_int length_text(length);
  const date_text date = has_date ? present_date() : date_text();
  head_fields head;
  head.add(":status", {status.data(), status.size()});
  if (has_date) head.add("date", date.view());
  for (std::string_view rest = answer_.headers; !rest.empty(); rest.remove_prefix(1)) {
    std::string_view value = cut(rest, '\r');
    const std::string_view name = cut(value, ':');
    head.add_if_allowed(name, value);
  }
  if (answer_.may_have_body()) {
    if (!answer_.has_content_type) head.add("content-type", "text/plain; charset=utf-8");
    if (answer_.length || (is_last && trailers.empty()))
      head.add("content-length", {length_text.data(), length_text.size()});
  }
  if (is_last && bytes.empty() && !keeps_trailers_apart) {
    for (const auto& [name, value] : trailers) head.add(name, value);
  } else if (is_last) {
    next.trailers = std::move(trailers);
  }
  next.head = head.all();
  return stream_.send(std::move(next));
}

result<void> server_exchange::flush() {
  answer_.is_streaming = true;
  if (const auto queued = send(answer_.body, false); !queued) return queued;
  return stream_.await_written(patience());
}

result<void> server_exchange::send_whole(std::string& bytes) {
  if (const auto room = stream_.await_room(context_.bounds.write_timeout); !room) return room;
  answer_.is_streaming = true;
  return send(bytes, false);
}

void server_exchange::finish() {
  // The fiber stays for a long body, so that it counts against the limit on streams.
  if (send(answer_.body, true) && !stream_.await_room(patience())) stream_.reset(reason::cancel);
  if (!answer_.keeps_alive) link_.leave();
}

net::connection& server_exchange::switch_to(std::string_view /*protocol*/) {
  throw std::logic_error(
      "an HTTP/2 connection cannot be taken over: check asks_to_upgrade() first");
}

bool server_exchange::has_lost_client() noexcept {
  return static_cast<bool>(stream_.failure());
}

}  // namespace weft::http::detail::h2
