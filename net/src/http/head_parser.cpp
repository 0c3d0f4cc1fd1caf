#include "net/src/http/head_parser.hpp"

#include "net/src/http/refusal.hpp"
#include "net/src/http/text.hpp"

#include <fmt/core.h>
#include <boost/algorithm/string/replace.hpp>
#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/status.hpp>

#include <limits>

namespace weft::http::detail {
namespace {

namespace beast = boost::beast;

std::string_view view(beast::string_view text) noexcept {
  return {text.data(), text.size()};
}

/// Beast gets the head in one piece, so that nothing depends on how the bytes were split. It never
/// sees a body: in Boost 1.74 a last chunk that arrives in two pieces fails one of its assertions.
template <bool IsRequest>
class head_parser final : public beast::http::basic_parser<IsRequest> {
 public:
  head_parser(field_list& headers, std::string* method, std::string* target)
      : headers_(headers), method_(method), target_(target) {
    this->header_limit(std::numeric_limits<std::uint32_t>::max());
    this->body_limit(std::numeric_limits<std::uint64_t>::max());
    if (!IsRequest) this->skip(true);
    headers.clear();
  }

  parsed_head parse(std::string_view head) {
    // A head typed by hand has no CR at all. In one that mixes line ends, a proxy in front may have
    // seen other lines than we would.
    std::string mended;
    if (head.find('\r') == std::string_view::npos) {
      head = mended = boost::replace_all_copy(std::string(head), "\n", "\r\n");
    }
    check_lines(head);
    beast::error_code error;
    this->put(boost::asio::const_buffer(head.data(), head.size()), error);
    if (error) refuse(head, error);

    found_.keeps_alive = this->keep_alive();
    found_.is_chunked = this->chunked();
    if (const auto length = this->content_length()) found_.length = *length;
    check_framing();
    return found_;
  }

 private:
  static void check_lines(std::string_view head) {
    if (!has_only_crlf(head)) throw refusal{400, "the request's head mixes its line ends"};
    for (std::size_t end = head.find('\n'); end + 1 < head.size(); end = head.find('\n', end + 1)) {
      if (head[end + 1] == ' ' || head[end + 1] == '\t') {
        throw refusal{400, "a header must not be folded over lines"};
      }
    }
  }

  [[noreturn]] static void refuse(std::string_view head, const beast::error_code& error) {
    const std::string_view first_line = head.substr(0, head.find('\r'));
    const std::string_view version = first_line.substr(first_line.rfind(' ') + 1);
    if (error == beast::http::error::bad_version && version.starts_with("HTTP/") &&
        std::ranges::count(first_line, ' ') == 2) {
      throw refusal{505, "only HTTP/1.0 and HTTP/1.1 are spoken here"};
    }
    throw refusal{400, fmt::format("the request is malformed: {}", error.message())};
  }

  void check_framing() const {
    if (lengths_ + codings_ > 1 || (codings_ == 1 && (!found_.is_http11 || !found_.is_chunked))) {
      throw refusal{400, "the body's length is ambiguous"};
    }
    if (codings_ == 1 &&
        !same_ignoring_case(headers_.first("Transfer-Encoding").value_or(""), "chunked")) {
      throw refusal{501, "the only transfer coding here is chunked"};
    }
    if (lengths_ == 1 && headers_.first("Content-Length").value_or("").size() > 18) {
      throw refusal{400, "the Content-Length is out of range"};
    }
  }

  void on_request_impl(beast::http::verb /*known*/, beast::string_view method,
                       beast::string_view target, int version,
                       beast::error_code& /*error*/) override {
    *method_ = view(method);
    *target_ = view(target);
    found_.is_http11 = version == 11;
  }

  void on_response_impl(int status, beast::string_view /*reason*/, int version,
                        beast::error_code& /*error*/) override {
    found_.status = status;
    found_.is_http11 = version == 11;
  }

  void on_field_impl(beast::http::field known, beast::string_view name, beast::string_view value,
                     beast::error_code& /*error*/) override {
    if (known == beast::http::field::content_length) ++lengths_;
    if (known == beast::http::field::transfer_encoding) ++codings_;
    headers_.add(view(name), view(value));
  }

  // NOLINTBEGIN(readability-named-parameter): nothing to do on these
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

  field_list& headers_;
  std::string* method_;
  std::string* target_;
  parsed_head found_;
  unsigned lengths_ = 0;
  unsigned codings_ = 0;
};

}  // namespace

parsed_head parse_request_head(std::string_view text, std::string& method, std::string& target,
                               field_list& headers) {
  return head_parser<true>(headers, &method, &target).parse(text);
}

parsed_head parse_response_head(std::string_view text, field_list& headers) {
  // Beast insists on the space after the status, which servers that give no reason often leave out.
  constexpr std::size_t status_end = std::string_view("HTTP/1.1 200").size();
  std::string mended;
  if (text.size() > status_end && (text[status_end] == '\r' || text[status_end] == '\n')) {
    text = mended = fmt::format("{} {}", text.substr(0, status_end), text.substr(status_end));
  }
  return head_parser<false>(headers, nullptr, nullptr).parse(text);
}

bool has_only_crlf(std::string_view text) noexcept {
  // Without branches, so that the compiler takes many bytes at a time.
  unsigned char strays = text.starts_with('\n') || text.ends_with('\r') ? 1 : 0;
  for (std::size_t at = 1; at < text.size(); ++at)
    strays |= static_cast<unsigned char>((text[at - 1] == '\r') != (text[at] == '\n'));
  return strays == 0;
}

std::string_view reason_phrase(int status) noexcept {
  const auto known = beast::http::int_to_status(static_cast<unsigned>(status));
  return known == beast::http::status::unknown ? "" : view(beast::http::obsolete_reason(known));
}

}  // namespace weft::http::detail
