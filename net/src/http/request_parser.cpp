#include "net/src/http/request_parser.hpp"

#include <weft/core/cancellation.hpp>
#include "net/src/http/request_checks.hpp"

namespace weft::http::detail {

request_parser::request_parser(net::connection& client, const limits& bounds,
                               request_parts& into) noexcept
    : client_(client), bounds_(bounds), into_(into), reader_(client, bounds.header_bytes) {
  into.method.clear();
}

/// Empty lines before a request are skipped, and count as idleness.
bool request_parser::await_first_byte() {
  time_point deadline = never;
  for (;;) {
    const std::string_view text = client_.buffered();
    client_.consume(std::min(text.find_first_not_of("\r\n"), text.size()));
    if (!client_.buffered().empty()) return true;
    if (deadline == never) deadline = deadline_after(bounds_.idle_timeout);
    if (!with_deadline(deadline, [this] { return client_.fill(); })) return false;
  }
}

bool request_parser::read_head(duration allowed) {
  if (!await_first_byte()) return false;
  constexpr char tls_handshake = 0x16;
  if (client_.buffered().front() == tls_handshake)
    throw refusal{400, "this port does not speak TLS"};
  reader_.allow(allowed);
  head_ = parse_request_head(reader_.read_head(), into_.method, into_.target, into_.fields);
  into_.is_http11 = head_.is_http11;
  into_.length = head_.length;
  into_.has_body = head_.is_chunked || head_.length.value_or(0) > 0;
  check_target_and_host(into_);
  expects_continue_ = asks_to_continue(into_);
  return true;
}

void request_parser::make_room(body_share& share, std::size_t size) {
  const time_point last_look = share.next_look();
  const result<void> taken = share.grow_to(size, head_.length.value_or(bounds_.body_bytes));
  if (taken.error() == std::errc::no_buffer_space) throw refusal{503, no_room_for_body};
  if (!taken) throw refusal{.error = taken.error()};
  // A wait was not the client's fault.
  if (share.next_look() != last_look) reader_.allow(bounds_.body_timeout);
}

std::optional<std::string_view> request_parser::read_piece(body_share& share) {
  if (share.next_look() == never) return reader_.read_body();
  while (reader_.is_ready() || share.may_go_on()) {
    const body_piece piece = with_deadline(share.next_look(), [this] {
      return reader_.attempt([this] { return reader_.read_body(); });
    });
    if (piece) return *piece;
    if (const auto& failure = reader_.failure()) throw refusal(*failure);
    if (!check_cancelled()) throw refusal{.error = piece.error()};
  }
  throw refusal{503, no_room_for_body};
}

void request_parser::read_whole_body(body_share& share) {
  reader_.begin_body(head_, bounds_.body_bytes);
  if (reader_.has_ended()) return;
  reader_.allow(bounds_.body_timeout);
  if (expects_continue_) client_.write(continue_response);
  while (const auto piece = read_piece(share)) {
    make_room(share, into_.body.size() + piece->size());
    into_.body += *piece;
  }
  share.note_arrival();
}

}  // namespace weft::http::detail
