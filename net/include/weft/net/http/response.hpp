// An HTTP response, as a handler builds it.
#pragma once

#include <weft/core/result.hpp>
#include <weft/core/time.hpp>
#include <weft/net/connection.hpp>

#include <fmt/core.h>

#include <cstdint>
#include <ctime>
#include <iterator>
#include <optional>
#include <string>
#include <string_view>

namespace weft::net {
class shedder;
}  // namespace weft::net

namespace weft::http {

class event_stream;
class router;

namespace detail {
class body_share;
class reset_watch;
class session;
class streamed_body;
}  // namespace detail

/// A response is sent with a Content-Length when the handler returns, unless the handler streams it
/// with `flush`. By default it is a 200 of type `text/plain`.
class response {
 public:
  /// Throws `std::invalid_argument` unless `status` is from 200 to 599.
  void set_status(int status);
  [[nodiscard]] int status() const noexcept { return status_; }

  /// Declares the body's length, which is then sent for HEAD too, and spares a streamed body its
  /// chunks. Writing more or less than that is a fault of the handler, and fails the response.
  void set_content_length(std::uint64_t length);

  /// Leaves the Content-Type out, unless one is added.
  void omit_default_content_type() noexcept { has_content_type_ = true; }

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

  /// Replaces all that was set so far with a status and a line of text. Headers that a wrapper has
  /// added before its `next` stay, but for Content-Type and Content-Encoding.
  void fail(int status, std::string_view message);

  /// Sheds the request as the server would have, if by now it has waited for longer than
  /// `limits::shed_after`. Returns whether it did. It is for use after a wait in another queue.
  [[nodiscard]] bool shed_if_late();

  /// Closes the connection after this response.
  void close_connection() noexcept { keep_alive_ = false; }

  /// Sends the head and the body so far, and waits for a slow client. From then on the body is
  /// chunked (for HTTP/1.0, ended by closing) unless its length was declared, and changing the head
  /// throws `std::logic_error`. If the client resets the connection, the handler is cancelled.
  ///
  /// For HEAD it sends the head and fails with `errc::end_of_stream`: no body is wanted.
  result<void> flush();

  [[nodiscard]] bool has_sent_head() const noexcept { return streaming_; }

  /// Gives up a response whose head has been sent, so that the client sees that it is incomplete.
  void abort() noexcept { aborted_ = true; }

  /// Answers "101 Switching Protocols", with the headers that were added, and hands over the
  /// connection. It is closed when the handler returns.
  net::connection& take_over(std::string_view protocol);

 private:
  friend class detail::session;
  friend class event_stream;
  friend class router;

  response(net::connection& client, detail::reset_watch& watch, detail::body_share& share,
           duration write_timeout) noexcept
      : client_(client), watch_(watch), share_(share), write_timeout_(write_timeout) {}

  void begin(bool http11, bool head_only, bool keep_alive);

  /// Writes the rest of the response to the connection's buffer. Returns false if the connection
  /// must be closed.
  bool finish();

  /// Ends a streamed body so that the client sees that it is incomplete. Returns false.
  bool abandon();

  /// Throws `std::logic_error` if the body goes beyond its declared length, or `has_ended` before.
  void check_length(bool has_ended) const;

  void require_unsent_head(const char* operation) const;
  void begin_head();
  [[nodiscard]] bool may_keep_alive();
  [[nodiscard]] bool is_chunked() const noexcept { return streaming_ && http11_ && !length_; }
  void write_head();
  void write_body();
  [[nodiscard]] bool may_have_body() const noexcept;
  [[nodiscard]] duration patience() noexcept;

  net::connection& client_;
  detail::reset_watch& watch_;
  detail::body_share& share_;  // of the request's body
  const net::shedder* shedder_ = nullptr;
  time_point request_arrived_;
  detail::streamed_body* request_body_ = nullptr;  // if the route streams it
  duration write_timeout_;
  std::optional<std::uint64_t> length_;
  std::uint64_t body_sent_ = 0;
  std::string headers_;
  std::size_t wrappers_headers_ = 0;  // how many bytes of them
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
  bool aborted_ = false;
  bool taken_over_ = false;
  bool is_event_stream_ = false;
};

}  // namespace weft::http
