// An HTTP response, as a handler builds it.
#pragma once

#include <weft/core/result.hpp>
#include <weft/core/time.hpp>
#include <weft/net/connection.hpp>

#include <fmt/core.h>

#include <ctime>
#include <iterator>
#include <string>
#include <string_view>

namespace weft::http {

namespace detail {
class session;
}

/// A response is sent with a Content-Length when the handler returns, unless the handler streams it
/// with `flush`. By default it is a 200 of type `text/plain`.
class response {
 public:
  /// Throws `std::invalid_argument` unless `status` is from 200 to 599.
  void set_status(int status);

  /// Throws `std::invalid_argument` for a name that is not a token, for a control character in the
  /// value, and for the headers that the server owns: Content-Length, Transfer-Encoding, Connection
  /// and Date.
  void add_header(std::string_view name, std::string_view value);

  /// These append to the body, and never suspend.
  void write(std::string_view bytes) { body_ += bytes; }

  template <class... Args>
  void print(fmt::format_string<Args...> format, Args&&... args) {
    fmt::format_to(std::back_inserter(body_), format, std::forward<Args>(args)...);
  }

  /// Replaces all that was set so far with a status and a line of text.
  void fail(int status, std::string_view message);

  /// Closes the connection after this response.
  void close_connection() noexcept { keep_alive_ = false; }

  /// Sends the head and the body so far, and waits for a slow client. From then on the body is
  /// chunked (for HTTP/1.0, ended by closing), and changing the head throws `std::logic_error`.
  /// For HEAD it sends the head and fails with `errc::end_of_stream`: no body is wanted.
  result<void> flush();

 private:
  friend class detail::session;

  response(net::connection& client, duration write_timeout) noexcept
      : client_(client), write_timeout_(write_timeout) {}

  void begin(bool http11, bool head_only, bool keep_alive);

  /// Writes the rest of the response to the connection's buffer. Returns false if the connection
  /// must be closed.
  bool finish();

  /// Ends a streamed body so that the client sees that it is incomplete. Returns false.
  bool abandon();

  void require_unsent_head() const;
  void write_head();
  void write_body();
  void send(std::string_view bytes);
  [[nodiscard]] bool may_have_body() const noexcept;

  net::connection& client_;
  duration write_timeout_;
  std::string headers_;
  std::string body_;
  std::string scratch_;
  std::string date_;
  std::time_t date_time_ = 0;
  int status_ = 200;
  bool has_content_type_ = false;
  bool http11_ = true;
  bool head_only_ = false;
  bool keep_alive_ = true;
  bool streaming_ = false;
  bool cut_short_ = false;  // the last `flush` failed
};

}  // namespace weft::http
