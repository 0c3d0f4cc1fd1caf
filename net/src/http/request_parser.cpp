#include "net/src/http/request_parser.hpp"

#include <weft/core/cancellation.hpp>
#include "net/src/http/target.hpp"
#include "net/src/http/text.hpp"

#include <fmt/core.h>
#include <boost/algorithm/string/replace.hpp>
#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/status.hpp>

#include <limits>

namespace weft::http::detail {
namespace {

namespace beast = boost::beast;

constexpr std::size_t not_found = std::string_view::npos;

std::string_view view(beast::string_view text) noexcept {
  return {text.data(), text.size()};
}

/// The length of the head that `text` begins with, through its empty line. 0 if it has not ended.
std::size_t head_length(std::string_view text, std::size_t searched) noexcept {
  for (std::size_t end = text.find('\n', searched); end != not_found;
       end = text.find('\n', end + 1)) {
    const std::string_view before = text.substr(0, end);
    if (before.ends_with('\n') || before.ends_with("\n\r")) return end + 1;
  }
  return 0;
}

/// Whether every CR and every LF in `text` is part of a CRLF.
bool has_only_crlf(std::string_view text) noexcept {
  // Without branches, so that the compiler takes many bytes at a time.
  unsigned char strays = text.starts_with('\n') || text.ends_with('\r') ? 1 : 0;
  for (std::size_t at = 1; at < text.size(); ++at)
    strays |= static_cast<unsigned char>((text[at - 1] == '\r') != (text[at] == '\n'));
  return strays == 0;
}

/// Thrown when nobody is left to answer.
struct connection_failed {};

}  // namespace

/// Beast parses the head, which it gets in one piece, so that nothing depends on how the bytes were
/// split. It never sees a body: in Boost 1.74 a last chunk that arrives in two pieces fails one of
/// its assertions.
class request_parser final : public beast::http::basic_parser<true> {
 public:
  request_parser(net::connection& client, const limits& bounds, request& into)
      : client_(client), bounds_(bounds), into_(into) {
    header_limit(std::numeric_limits<std::uint32_t>::max());
    body_limit(std::numeric_limits<std::uint64_t>::max());
    constexpr std::size_t body_memory_kept = 4096;
    into.field_count_ = 0;
    into.method_.clear();
    into.body_.clear();
    if (into.body_.capacity() > body_memory_kept) into.body_.shrink_to_fit();
  }

  next_request read() {
    if (!await_first_byte()) return next_request::none;
    try {
      read_head();
      check_target_and_host();
      check_framing();
      if (!is_done()) read_body();
    } catch (const connection_failed&) {
      return next_request::none;
    }
    return keep_alive() ? next_request::keep_alive : next_request::last;
  }

 private:
  /// Empty lines before a request are skipped, and count as idleness.
  bool await_first_byte() {
    time_point deadline = never;
    for (;;) {
      const std::string_view text = client_.buffered();
      client_.consume(std::min(text.find_first_not_of("\r\n"), text.size()));
      if (!client_.buffered().empty()) return true;
      if (deadline == never) deadline = deadline_after(bounds_.idle_timeout);
      if (!with_deadline(deadline, [this] { return client_.fill(); })) return false;
    }
  }

  /// The deadline of the head, and then that of the body, starts with its first wait.
  void read_more() {
    const bool in_body = is_header_done();
    const char* const part = in_body ? "body" : "head";
    if (deadline_ == never) {
      deadline_ = deadline_after(in_body ? bounds_.body_timeout : bounds_.header_timeout);
    }
    const auto more = with_deadline(deadline_, [this] { return client_.fill_within_request(); });
    if (more) return;
    if (more.error() == std::errc::timed_out) {
      throw refusal{408, fmt::format("the request's {} took too long to arrive", part)};
    }
    if (more.error() == errc::end_of_stream) {
      throw refusal{400, fmt::format("the connection ended inside the request's {}", part)};
    }
    throw connection_failed{};
  }

  void read_head() {
    for (std::size_t searched = 0;; read_more()) {
      const std::string_view text = client_.buffered().substr(0, bounds_.header_bytes);
      if (const std::size_t length = head_length(text, searched); length != 0) {
        parse_head(text.substr(0, length));
        client_.consume(length);
        return;
      }
      if (text.size() == bounds_.header_bytes) {
        throw refusal{text.find('\n') == not_found ? 414 : 431,
                      fmt::format("the request line and headers exceed {} bytes", text.size())};
      }
      searched = text.size();
    }
  }

  void parse_head(std::string_view head) {
    // A head typed by hand has no CR at all. In one that mixes line ends, a proxy in front may have
    // seen other lines than we would.
    std::string mended;
    if (head.find('\r') == not_found) {
      head = mended = boost::replace_all_copy(std::string(head), "\n", "\r\n");
    }
    if (!has_only_crlf(head)) throw refusal{400, "the request's head mixes its line ends"};
    for (std::size_t end = head.find('\n'); end + 1 < head.size(); end = head.find('\n', end + 1)) {
      if (head[end + 1] == ' ' || head[end + 1] == '\t') {
        throw refusal{400, "a header must not be folded over lines"};
      }
    }

    beast::error_code error;
    put(boost::asio::const_buffer(head.data(), head.size()), error);
    if (!error) return;
    const std::string_view first_line = head.substr(0, head.find('\r'));
    const std::string_view version = first_line.substr(first_line.rfind(' ') + 1);
    if (error == beast::http::error::bad_version && version.starts_with("HTTP/") &&
        std::ranges::count(first_line, ' ') == 2) {
      throw refusal{505, "only HTTP/1.0 and HTTP/1.1 are spoken here"};
    }
    throw refusal{400, fmt::format("the request is malformed: {}", error.message())};
  }

  [[nodiscard]] auto count(std::string_view name) const noexcept {
    return std::ranges::count_if(
        into_.headers(), [name](const field& each) { return same_ignoring_case(each.name, name); });
  }

  void check_target_and_host() {
    const auto hosts = count("Host");
    if (hosts > 1 || (hosts == 0 && into_.http11_)) {
      throw refusal{400, "an HTTP/1.1 request needs exactly one Host header"};
    }
    if (hosts == 1 && !is_host_and_port(into_.header("Host").value_or(""))) {
      throw refusal{400, "the Host header is not a host with an optional port"};
    }
    const auto [authority, path, query] = split_target(into_.target_);
    const std::string_view whole = into_.target_;
    const bool has_form_of_its_method =
        (into_.method_ == "OPTIONS" && whole == "*") ||
        (into_.method_ == "CONNECT" && is_host_and_port(whole) && whole.find(':') != not_found);
    if (!path.starts_with('/') && !has_form_of_its_method) {
      throw refusal{400, "the target must be a path that begins with /, or a whole URL"};
    }
    if (has_broken_escape(path)) {
      throw refusal{400, "a % in the path must be followed by two hexadecimal digits"};
    }
    // It would cut the path short in any C function that a handler gives it to.
    if (path.find("%00") != not_found) throw refusal{400, "the path must not hold a zero byte"};
    if (!authority) return;
    if (!is_host_and_port(*authority)) {
      throw refusal{400, "the target's URL does not have a host with an optional port"};
    }
    // The URL's host is the one that counts, as it did for any proxy in front.
    const auto fields = std::span(into_.fields_).first(into_.field_count_);
    const auto host = std::ranges::find_if(
        fields, [](const field& each) { return same_ignoring_case(each.name, "Host"); });
    (host != fields.end() ? *host : add_field("Host")).value = *authority;
  }

  field& add_field(std::string_view name) {
    if (into_.field_count_ == into_.fields_.size()) into_.fields_.emplace_back();
    field& added = into_.fields_[into_.field_count_++];
    added.name = name;
    return added;
  }

  void check_framing() const {
    const auto lengths = count("Content-Length");
    const auto codings = count("Transfer-Encoding");
    if (lengths + codings > 1 || (codings == 1 && (!into_.http11_ || !chunked()))) {
      throw refusal{400, "the body's length is ambiguous"};
    }
    if (codings == 1 &&
        !same_ignoring_case(into_.header("Transfer-Encoding").value_or(""), "chunked")) {
      throw refusal{501, "the only transfer coding here is chunked"};
    }
    if (lengths == 1 && into_.header("Content-Length").value_or("").size() > 18) {
      throw refusal{400, "the Content-Length is out of range"};
    }
    if (!same_ignoring_case(into_.header("Expect").value_or("100-continue"), "100-continue")) {
      throw refusal{417, "the only expectation known here is 100-continue"};
    }
  }

  void read_body() {
    deadline_ = never;
    const std::uint64_t length = content_length().value_or(0);
    require_room_for(length);
    if (into_.http11_ && into_.header("Expect")) client_.write("HTTP/1.1 100 Continue\r\n\r\n");
    read_into_body(length);
    if (!chunked()) return;

    while (const std::uint64_t size = read_chunk_size()) {
      require_room_for(size);
      read_into_body(size);
      if (!read_framing_line().empty()) throw refusal{400, "a chunk is longer than it says"};
    }
    for (auto trailer = read_framing_line(); !trailer.empty(); trailer = read_framing_line()) {
      const std::size_t colon = trailer.find(':');
      if (colon == not_found || !is_token(trailer.substr(0, colon))) {
        throw refusal{400, "a trailer is malformed"};
      }
    }
  }

  void require_room_for(std::uint64_t size) const {
    if (size > bounds_.body_bytes - into_.body_.size()) {
      throw refusal{413, fmt::format("the body exceeds {} bytes", bounds_.body_bytes)};
    }
  }

  void read_into_body(std::uint64_t size) {
    while (size > 0) {
      if (client_.buffered().empty()) read_more();
      const std::string_view piece = client_.buffered().substr(0, size);
      into_.body_ += piece;
      client_.consume(piece.size());
      size -= piece.size();
      framing_bytes_ = 0;
    }
  }

  std::uint64_t read_chunk_size() {
    const std::string_view line = read_framing_line();
    std::uint64_t size = 0;
    const auto [end, error] = std::from_chars(line.begin(), line.end(), size, 16);
    const std::size_t next =
        line.find_first_not_of(" \t", static_cast<std::size_t>(end - line.begin()));
    if (error != std::errc() || (next != not_found && line[next] != ';')) {
      throw refusal{400, "a chunk's size is malformed"};
    }
    return size;
  }

  /// Without its CRLF, and valid until the next read. The framing between two pieces of data has
  /// the head's limit.
  std::string_view read_framing_line() {
    for (std::size_t searched = 0;; read_more()) {
      const std::size_t room = bounds_.header_bytes - framing_bytes_;
      const std::string_view text = client_.buffered().substr(0, room);
      if (const std::size_t end = text.find('\n', searched); end != not_found) {
        if (!has_only_crlf(text.substr(0, end + 1))) {
          throw refusal{400, "the lines of a chunked body must end in CRLF"};
        }
        client_.consume(end + 1);
        framing_bytes_ += end + 1;
        return text.substr(0, end - 1);
      }
      if (text.size() == room) {
        throw refusal{431, fmt::format("chunk framing exceeds {} bytes", bounds_.header_bytes)};
      }
      searched = text.size();
    }
  }

  void on_request_impl(beast::http::verb /*known*/, beast::string_view method,
                       beast::string_view target, int version,
                       beast::error_code& /*error*/) override {
    into_.method_ = view(method);
    into_.target_ = view(target);
    into_.http11_ = version == 11;
  }

  void on_field_impl(beast::http::field /*known*/, beast::string_view name,
                     beast::string_view value, beast::error_code& /*error*/) override {
    add_field(view(name)).value = view(value);
  }

  // NOLINTBEGIN(readability-named-parameter): nothing to do on these
  void on_response_impl(int, beast::string_view, int, beast::error_code&) override {}
  void on_header_impl(beast::error_code&) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>&, beast::error_code&) override {}
  void on_chunk_header_impl(std::uint64_t, beast::string_view, beast::error_code&) override {}
  std::size_t on_body_impl(beast::string_view, beast::error_code&) override { return 0; }
  std::size_t on_chunk_body_impl(std::uint64_t, beast::string_view, beast::error_code&) override {
    return 0;
  }
  void on_finish_impl(beast::error_code&) override {}
#if BOOST_VERSION >= 109000
  void on_trailer_field_impl(beast::http::field, beast::string_view, beast::string_view,
                             beast::error_code&) override {}
#endif
  // NOLINTEND(readability-named-parameter)

  net::connection& client_;
  const limits& bounds_;
  request& into_;
  time_point deadline_ = never;
  std::size_t framing_bytes_ = 0;
};

next_request read_request(net::connection& client, const limits& bounds, request& into) {
  return request_parser(client, bounds, into).read();
}

std::string_view reason_phrase(int status) noexcept {
  const auto known = beast::http::int_to_status(static_cast<unsigned>(status));
  return known == beast::http::status::unknown ? "" : view(beast::http::obsolete_reason(known));
}

}  // namespace weft::http::detail
