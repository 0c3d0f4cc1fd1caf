// An HTTP request, as a handler sees it.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace weft::http {

class router;

namespace detail {
class request_parser;
class route_meter;
class session;
}  // namespace detail

struct field {
  std::string name;
  std::string value;
};

/// The object is reused for the connection's next request, so views into it are valid only until
/// the handler returns.
class request {
 public:
  [[nodiscard]] std::string_view method() const noexcept { return method_; }

  /// The request target as it was sent, including the query.
  [[nodiscard]] std::string_view target() const noexcept { return target_; }

  /// The target without scheme, host and query. Still percent-encoded.
  [[nodiscard]] std::string_view path() const noexcept;

  /// The first query parameter of that name, decoded. A "%" that begins no escape stands for
  /// itself.
  [[nodiscard]] std::optional<std::string> query(std::string_view name) const;

  /// The first header of that name, in any letter case. If the target is a whole URL, Host is that
  /// URL's host.
  [[nodiscard]] std::optional<std::string_view> header(std::string_view name) const noexcept;

  [[nodiscard]] std::span<const field> headers() const noexcept {
    return std::span(fields_).first(field_count_);
  }

  /// What `{name}` matched in the route's pattern, decoded. Throws `std::out_of_range` if the
  /// pattern has no such name.
  [[nodiscard]] const std::string& parameter(std::string_view name) const;

  /// The whole body, without chunk framing.
  [[nodiscard]] const std::string& body() const noexcept { return body_; }

  /// False for HTTP/1.0.
  [[nodiscard]] bool is_http11() const noexcept { return http11_; }

 private:
  friend class router;
  friend class detail::request_parser;
  friend class detail::session;

  std::string method_;
  std::string target_;
  std::vector<field> fields_;  // those past `field_count_` are kept for their memory
  std::size_t field_count_ = 0;
  std::vector<field> parameters_;
  std::string body_;
  detail::route_meter* meter_ = nullptr;  // of the route that it has matched
  bool http11_ = true;
};

}  // namespace weft::http
