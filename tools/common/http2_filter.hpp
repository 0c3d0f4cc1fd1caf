// The client's side of HTTP/2 for the load generator. It does no I/O, and uses nothing of weft's
// own HTTP/2.
#pragma once

#include <cstddef>
#include <deque>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace weft::tools {

/// False in a build without nghttp2.
bool has_http2_filter() noexcept;

struct http2_request {
  /// The reply has the same tag.
  std::size_t tag = 0;
  /// Names and values, with the pseudo-headers first.
  std::vector<std::pair<std::string, std::string>> fields{};
  std::string body{};
};

struct http2_reply {
  std::size_t tag = 0;
  int status = 0;
  std::string body{};
};

/// One connection. Its functions throw `std::runtime_error` if the server breaks the protocol or
/// resets a stream that it had accepted, and in a build that has no HTTP/2.
class http2_filter {
 public:
  http2_filter();

  /// The request waits here for as long as the server's limit on streams is reached.
  void submit(http2_request&& request);

  /// Appends to `wire` what can be sent now. Call it after each of `submit` and `receive`.
  void flush(std::string& wire);

  /// Appends the replies that `bytes` complete. Returns false once the server has sent GOAWAY or
  /// refused a stream, and has answered all that it accepted. The other requests then need a new
  /// connection.
  bool receive(std::string_view bytes, std::deque<http2_reply>& replies);

 private:
  struct session;

  std::shared_ptr<session> session_;
};

}  // namespace weft::tools
