#include <weft/net/http/event_stream.hpp>

#include <weft/core/cancellation.hpp>
#include "net/src/http/text.hpp"

#include <mutex>
#include <stdexcept>

namespace weft::http {

event_stream::event_stream(response& reply, duration heartbeat) : reply_(reply) {
  if (heartbeat <= duration())
    throw std::invalid_argument("an event stream's heartbeat must be above 0");
  reply.add_header("Content-Type", "text/event-stream");
  reply.add_header("Cache-Control", "no-cache");
  reply.add_header("X-Accel-Buffering", "no");  // or nginx would hold the events back
  reply.parts_.is_event_stream = true;
  reply.flush().value();
  heartbeat_ = spawn({.name = "heartbeat"}, [this, heartbeat] {
    const auto beat_is_due = [&] {
      static_cast<void>(with_timeout(heartbeat, [this] { return ended_.wait(); }));
      return !ended_.is_set() && check_cancelled();
    };
    while (beat_is_due() && send_text(":\n\n")) {
    }
  });
}

event_stream::~event_stream() {
  // Cancelling the heartbeat in the middle of a send would make the response look cut short.
  ended_.set();
  heartbeat_.join();
}

result<void> event_stream::send(std::string_view data, const event_fields& fields) {
  if (detail::has_control_character(fields.type) || detail::has_control_character(fields.id)) {
    throw std::invalid_argument("an event's type or id has a control character in it");
  }
  std::string text;
  if (!fields.type.empty()) text.append("event: ").append(fields.type).append("\n");
  if (!fields.id.empty()) text.append("id: ").append(fields.id).append("\n");
  // A browser ends a line at CR, at LF and at both.
  for (bool has_more = true; has_more;) {
    const std::size_t end = data.find_first_of("\r\n");
    text.append("data: ").append(data.substr(0, end)).append("\n");
    has_more = end != std::string_view::npos;
    if (has_more) data.remove_prefix(end + (data.substr(end).starts_with("\r\n") ? 2 : 1));
  }
  return send_text(text.append("\n"));
}

result<void> event_stream::send_text(std::string_view text) {
  if (const auto locked = sending_.acquire(); !locked) return locked;
  const std::lock_guard held(sending_, std::adopt_lock);
  reply_.write(text);
  return reply_.flush();
}

}  // namespace weft::http
