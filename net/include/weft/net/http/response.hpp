// An HTTP response, as a handler builds it.
#pragma once

#include <weft/core/result.hpp>
#include <weft/net/connection.hpp>

#include <fmt/core.h>

#include <cstdint>
#include <iterator>
#include <optional>
#include <string>
#include <string_view>

namespace weft::http {

class event_stream;
class router;

namespace detail {

class responder;

/// What a server of either version sends.
struct response_parts {
  [[nodiscard]] bool may_have_body() const noexcept { return status != 204 && status != 304; }

  /// Throws `std::logic_error` if the body goes beyond its declared length, or `has_ended` before.
  void check_length(bool has_ended) const;

  std::string headers;               // lines of "NAME: VALUE\r\n"
  std::size_t wrappers_headers = 0;  // how many bytes of them
  std::string body;                  // what has not been sent yet
  std::optional<std::uint64_t> length;
  std::uint64_t body_sent = 0;
  int status = 200;
  bool has_content_type = false;
  bool is_head_only = false;
  bool keeps_alive = true;
  bool is_streaming = false;
  bool is_cut_short = false;  // The last `flush` has failed.
  bool is_aborted = false;
  bool is_taken_over = false;
  bool is_event_stream = false;
};

}  // namespace detail

/// A response is sent with a Content-Length when the handler returns, unless the handler streams it
/// with `flush`. By default it is a 200 of type `text/plain`.
class response {
 public:
  /// Throws `std::invalid_argument` unless `status` is from 200 to 599.
  void set_status(int status);
  [[nodiscard]] int status() const noexcept { return parts_.status; }

  /// Declares the body's length, which is then sent for HEAD too, and spares a streamed body its
  /// chunks. Writing more or less than that is a fault of the handler, and fails the response.
  void set_content_length(std::uint64_t length);

  /// Leaves the Content-Type out, unless one is added.
  void omit_default_content_type() noexcept { parts_.has_content_type = true; }

  /// Throws `std::invalid_argument` for a name that is not a token, for a control character in the
  /// value, and for the headers that the server owns: Content-Length, Transfer-Encoding, Connection
  /// and Date.
  void add_header(std::string_view name, std::string_view value);

  /// These append to the body, and never suspend.
  void write(std::string_view bytes) { parts_.body += bytes; }

  template <class... Args>
  void print(fmt::format_string<Args...> format, Args&&... args) {
    fmt::format_to(std::back_inserter(parts_.body), format, std::forward<Args>(args)...);
  }

  /// Replaces all that was set so far with a status and a line of text. Headers that a wrapper has
  /// added before its `next` stay, but for Content-Type and Content-Encoding.
  void fail(int status, std::string_view message);

  /// Sheds the request as the server would have, if by now it has waited for longer than
  /// `limits::shed_after`. Returns whether it did. It is for use after a wait in another queue.
  [[nodiscard]] bool shed_if_late();

  /// Closes the connection after this response, and with HTTP/2 after the others that have begun.
  void close_connection() noexcept { parts_.keeps_alive = false; }

  /// Sends the head and the body so far, and waits for a slow client. From then on the body is
  /// chunked (for HTTP/1.0, ended by closing) unless its length was declared, and changing the head
  /// throws `std::logic_error`. If the client resets the connection, the handler is cancelled.
  ///
  /// For HEAD it sends the head and fails with `errc::end_of_stream`: no body is wanted.
  result<void> flush();

  [[nodiscard]] bool has_sent_head() const noexcept { return parts_.is_streaming; }

  /// Gives up a response whose head has been sent, so that the client sees that it is incomplete.
  void abort() noexcept { parts_.is_aborted = true; }

  /// Answers "101 Switching Protocols", with the headers that were added, and hands over the
  /// connection. It is closed when the handler returns. With HTTP/2 it throws `std::logic_error`.
  net::connection& take_over(std::string_view protocol);

 private:
  friend class detail::responder;
  friend class event_stream;
  friend class router;

  explicit response(detail::responder& sender) noexcept : sender_(sender) {}

  void require_unsent_head(const char* operation) const;

  detail::responder& sender_;
  detail::response_parts parts_;
};

}  // namespace weft::http
