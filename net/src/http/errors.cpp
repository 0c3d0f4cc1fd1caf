#include <weft/net/http/errors.hpp>

#include <string>

namespace weft::http {
namespace {

class http_category final : public std::error_category {
 public:
  [[nodiscard]] const char* name() const noexcept override { return "weft.http"; }

  [[nodiscard]] std::string message(int code) const override {
    switch (static_cast<errc>(code)) {
      case errc::bad_url:
        return "Not an http:// or https:// URL";
      case errc::login_in_url:
        return "The URL has a login, which belongs in an Authorization header";
      case errc::bad_method:
        return "The method is not one word in capitals, or is CONNECT";
      case errc::bad_header:
        return "A header has a control character, a bad name, or a name that the client sets "
               "itself";
      case errc::wrong_length:
        return "The body does not have its declared length";
      case errc::malformed:
        return "The peer's message is malformed";
      case errc::incomplete:
        return "The connection ended before the message was complete";
      case errc::too_many_redirects:
        return "Too many redirects";
      case errc::insecure_redirect:
        return "A redirect leads from https to http";
      case errc::no_http2:
        return "The server does not speak HTTP/2";
      case errc::stream_reset:
        return "The peer has reset the stream";
      case errc::stream_refused:
        return "The server has refused the request without acting on it";
    }
    return "Unknown error";
  }
};

}  // namespace

std::error_code make_error_code(errc code) noexcept {
  static const http_category category;
  return {static_cast<int>(code), category};
}

}  // namespace weft::http
