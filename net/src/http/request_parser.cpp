#include "net/src/http/request_parser.hpp"

#include <weft/core/cancellation.hpp>
#include "net/src/http/target.hpp"
#include "net/src/http/text.hpp"

namespace weft::http::detail {
namespace {

constexpr const char* no_room_for_body = "the server has no room for this body now";

}  // namespace

request_parser::request_parser(net::connection& client, const limits& bounds,
                               request& into) noexcept
    : client_(client), bounds_(bounds), into_(into), reader_(client, bounds.header_bytes) {
  into.method_.clear();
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

bool request_parser::read_head() {
  if (!await_first_byte()) return false;
  reader_.allow(bounds_.header_timeout);
  head_ = parse_request_head(reader_.read_head(), into_.method_, into_.target_, into_.fields_);
  into_.http11_ = head_.is_http11;
  into_.length_ = head_.length;
  check_target_and_host();
  if (const auto expectation = into_.header("Expect")) {
    if (!same_ignoring_case(*expectation, "100-continue")) {
      throw refusal{417, "the only expectation known here is 100-continue"};
    }
    expects_continue_ = head_.is_http11;
  }
  return true;
}

void request_parser::check_target_and_host() {
  const auto hosts = into_.fields_.count("Host");
  if (hosts > 1 || (hosts == 0 && into_.http11_)) {
    throw refusal{400, "an HTTP/1.1 request needs exactly one Host header"};
  }
  if (hosts == 1 && !is_host_and_port(into_.header("Host").value_or(""))) {
    throw refusal{400, "the Host header is not a host with an optional port"};
  }
  const auto [authority, path, query] = split_target(into_.target_);
  const std::string_view whole = into_.target_;
  const bool has_form_of_its_method = (into_.method_ == "OPTIONS" && whole == "*") ||
                                      (into_.method_ == "CONNECT" && is_host_and_port(whole) &&
                                       whole.find(':') != std::string_view::npos);
  if (!path.starts_with('/') && !has_form_of_its_method) {
    throw refusal{400, "the target must be a path that begins with /, or a whole URL"};
  }
  if (has_broken_escape(path)) {
    throw refusal{400, "a % in the path must be followed by two hexadecimal digits"};
  }
  // It would cut the path short in any C function that a handler gives it to.
  if (path.find("%00") != std::string_view::npos)
    throw refusal{400, "the path must not hold a zero byte"};
  if (!authority) return;
  if (!is_host_and_port(*authority)) {
    throw refusal{400, "the target's URL does not have a host with an optional port"};
  }
  // The URL's host is the one that counts, as it did for any proxy in front.
  into_.fields_.set("Host", *authority);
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
    make_room(share, into_.body_.size() + piece->size());
    into_.body_ += *piece;
  }
  share.note_arrival();
}

}  // namespace weft::http::detail
