#include "net/src/http/client/request_writer.hpp"

#include "net/src/http/patient_write.hpp"
#include "net/src/http/text.hpp"

#include <stdexcept>

namespace weft::http::detail {
namespace {

sending_outcome send_from_source(net::buffered_writer& server, const client_request& request,
                                 duration patience) {
  const std::optional<std::uint64_t> length = request.content_length;
  const sending_outcome wrong_length{errc::wrong_length, true};
  // The last byte waits until the source has ended, so that no server acts on a body that turns out
  // to be too long, or whose source fails at the end.
  std::string last_byte;
  for (std::uint64_t taken = 0;;) {
    if (const auto flushed = flush_patiently(server, patience); !flushed) return {flushed.error()};
    std::optional<std::string_view> piece;
    do {
      const body_piece next = request.body_source();
      if (!next) return {next.error(), true};
      piece = *next;
    } while (piece && piece->empty());

    if (!piece) {
      if (length && taken < *length) return wrong_length;
      write_patiently(server, length ? last_byte : last_chunk, patience);
      return {flush_patiently(server, patience).error()};
    }
    taken += piece->size();
    if (!length) {
      write_chunk(server, *piece, patience);
      continue;
    }
    if (taken > *length) return wrong_length;
    if (taken == *length) last_byte = piece->back();
    write_patiently(server, piece->substr(0, piece->size() - last_byte.size()), patience);
  }
}

}  // namespace

result<void> check_request(const client_request& request) {
  if (request.body_source && !request.body.empty()) {
    throw std::invalid_argument("a request has a body or a body_source, not both");
  }
  if (!is_method(request.method) || request.method == "CONNECT")
    return make_error_code(errc::bad_method);
  if (!request.body_source &&
      request.content_length.value_or(request.body.size()) != request.body.size()) {
    return make_error_code(errc::wrong_length);
  }
  bool has_host = false;
  for (const auto& [name, value] : request.headers) {
    if (!is_token(name) || is_framing(name) || has_control_character(value) ||
        (same_ignoring_case(name, "Host") && std::exchange(has_host, true)))
      return make_error_code(errc::bad_header);
  }
  return {};
}

const field* header_in(const client_request& request, std::string_view name) noexcept {
  const auto found = std::ranges::find_if(
      request.headers, [name](const field& each) { return same_ignoring_case(each.name, name); });
  return found != request.headers.end() ? &*found : nullptr;
}

std::optional<std::uint64_t> length_to_declare(const client_request& request) noexcept {
  if (request.body_source || request.content_length) return request.content_length;
  const bool is_usual =
      !request.body.empty() || is_one_of(request.method, {"POST", "PUT", "PATCH"});
  return is_usual ? std::optional(request.body.size()) : std::nullopt;
}

std::string head_of(const client_request& request, const url& where) {
  constexpr std::size_t usual_size = 512;
  std::string head;
  head.reserve(usual_size);
  const auto add = [&head](std::string_view name, std::string_view value) {
    head.append(name).append(": ").append(value).append("\r\n");
  };
  head.append(request.method).append(" ").append(where.target).append(" HTTP/1.1\r\n");
  if (header_in(request, "Host") == nullptr) add("Host", where.authority());
  if (header_in(request, "User-Agent") == nullptr) add("User-Agent", "weft");
  for (const auto& [name, value] : request.headers) add(name, value);
  if (const auto length = length_to_declare(request)) {
    add("Content-Length", std::to_string(*length));
  } else if (request.body_source) {
    add("Transfer-Encoding", "chunked");
  }
  return std::move(head.append("\r\n"));
}

sending_outcome send_request(net::buffered_writer& server, std::string_view head,
                             const client_request& request, duration patience) {
  write_patiently(server, head, patience);
  if (request.body_source) return send_from_source(server, request, patience);
  write_patiently(server, request.body, patience);
  server.send_what_fits();  // This usually spares the fiber a wait, and the request a turn.
  return {flush_patiently(server, patience).error()};
}

}  // namespace weft::http::detail
