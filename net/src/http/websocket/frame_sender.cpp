#include "net/src/http/websocket/frame_sender.hpp"

#include "net/src/http/patient_write.hpp"

#include <mutex>

namespace weft::http::detail {

result<void> frame_sender::send(opcode kind, std::string_view payload) {
  if (const auto locked = turn_.acquire(); !locked) return locked;
  result<void> sent = weft::errc::closed;
  {
    const std::lock_guard held(turn_, std::adopt_lock);
    if (!has_closed_) {
      has_closed_ = kind == opcode::close;
      write_patiently(client_, frame_header(kind, payload.size()), patience_);
      write_patiently(client_, payload, patience_);
      sent = flush_patiently(client_, patience_);
    }
  }
  send_pending();
  return sent;
}

void frame_sender::send_soon(opcode kind, std::string_view payload) {
  std::string frame = frame_header(kind, payload.size()).append(payload);
  {
    const std::lock_guard held(pending_lock_);
    (kind == opcode::ping ? pending_ping_ : pending_pong_).swap(frame);
  }
  send_pending();
}

bool frame_sender::send_pending() {
  constexpr duration a_moment = std::chrono::milliseconds(1);
  for (;;) {
    std::unique_lock pending(pending_lock_);
    if (pending_ping_.empty() && pending_pong_.empty() && !is_flush_pending_) return false;
    const std::unique_lock held(turn_, std::try_to_lock);
    if (!held || has_closed_) return false;
    // Frames are not piled on top of ones that the client has not taken.
    std::string frames;
    if (client_.unsent() == 0)
      frames = std::exchange(pending_pong_, {}) + std::exchange(pending_ping_, {});
    is_flush_pending_ = false;
    pending.unlock();
    client_.write(frames);
    if (flush_patiently(client_, a_moment)) continue;
    pending.lock();
    return is_flush_pending_ = !client_.write_error();
  }
}

}  // namespace weft::http::detail
