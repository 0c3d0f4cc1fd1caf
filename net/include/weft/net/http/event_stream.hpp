// Server-sent events.
#pragma once

#include <weft/core/event.hpp>
#include <weft/core/mutex.hpp>
#include <weft/core/spawn.hpp>
#include <weft/net/http/response.hpp>

#include <string_view>

namespace weft::http {

struct event_fields {
  /// A browser gives an event without a type to `onmessage`.
  std::string_view type{};
  /// A browser that connects again sends the last one in the header Last-Event-ID.
  std::string_view id{};
};

/// Turns a response into a stream of events. From then on, nothing else may use the response, and
/// the handler is cancelled when the client leaves. Any number of fibers may send.
class event_stream {
 public:
  /// Sends the head. After each `heartbeat` it sends a comment, which keeps proxies from closing
  /// the connection, and finds a client that has vanished. For HEAD it throws, which ends the
  /// handler.
  explicit event_stream(response& reply, duration heartbeat = std::chrono::seconds(15));
  event_stream(const event_stream&) = delete;
  event_stream& operator=(const event_stream&) = delete;
  ~event_stream();

  /// `data` may have any number of lines. Throws `std::invalid_argument` for a control character in
  /// one of the fields.
  result<void> send(std::string_view data, const event_fields& fields = {});

 private:
  result<void> send_text(std::string_view text);

  response& reply_;
  mutex sending_;
  event ended_;
  task<> heartbeat_;
};

}  // namespace weft::http
