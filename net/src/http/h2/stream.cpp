#include "net/src/http/h2/stream.hpp"

#include <weft/core/cancellation.hpp>
#include <weft/net/http/errors.hpp>
#include "net/src/http/h2/link.hpp"
#include "net/src/http/text.hpp"

namespace weft::http::detail::h2 {
namespace {

using weft::detail::waiter;

/// A writer goes on while no more than this is queued, so that short pieces travel together.
constexpr std::size_t small_backlog = std::size_t{16} << 10;

constexpr std::size_t bytes_for_patience = std::size_t{64} << 10;

/// A stream's window is 64 KiB at first. That is too little for a long body from far away, so a few
/// of those that have been read for so long get a wide one.
constexpr std::size_t first_window = (std::size_t{64} << 10) - 1;
constexpr std::int32_t wide_window = 1 << 20;
constexpr unsigned most_wide_streams = 8;

/// RFC 9113 counts this much for each field, beside its name and value.
constexpr std::size_t field_overhead = 32;

/// A peer whose fields are this many times the limit is cut off, and gets no status.
constexpr std::size_t abusive_multiple = 4;

}  // namespace

result<void> stream::await_head() noexcept {
  for (;;) {
    link::guard held(link_);
    if (has_head_) return {};
    if (failure_) return failure_;
    waiter self;
    if (const auto woken = readers_.wait(self, held); !woken) return woken;
  }
}

body_piece stream::read() noexcept {
  if (const auto allowed = weft::detail::begin_operation("reading an HTTP/2 stream"); !allowed)
    return allowed.error();
  for (;;) {
    link::guard held(link_);
    if (!received_.empty()) {
      piece_.clear();
      piece_.swap(received_);
      bytes_read_ += piece_.size();
      if (!has_input_ended_ && !failure_) {
        link_.codec_->consume(id_, piece_.size());
        widen_window();
        link_.wake_writer();
      }
      return std::string_view(piece_);
    }
    if (has_input_ended_) return std::nullopt;
    if (failure_) return failure_;
    waiter self;
    if (const auto woken = readers_.wait(self, held); !woken) return woken.error();
  }
}

void stream::widen_window() noexcept {
  if (is_wide_ || bytes_read_ < first_window || link_.wide_streams_ == most_wide_streams) return;
  is_wide_ = true;
  ++link_.wide_streams_;
  link_.codec_->set_window(id_, wide_window);
}

bool stream::is_ready() noexcept {
  const link::guard held(link_);
  return !received_.empty() || has_input_ended_ || failure_;
}

bool stream::has_input_ended() noexcept {
  const link::guard held(link_);
  return has_input_ended_;
}

std::error_code stream::failure() noexcept {
  const link::guard held(link_);
  return failure_;
}

result<void> stream::send(output next) {
  const time_point finished = next.is_last && link_.settings_.is_server ? now() : never;
  const link::guard held(link_);
  if (failure_) return failure_;
  if (is_end_queued_) return weft::errc::closed;
  queue(std::move(next));
  if (!link_.may_hold_output(finished)) link_.wake_writer();
  return {};
}

void stream::queue(output next) {
  if (next.body != nullptr) {
    unsent_.erase(0, std::exchange(taken_, 0));
    if (unsent_.empty()) {
      unsent_.swap(*next.body);
    } else {
      unsent_ += *next.body;
    }
    next.body->clear();
  }
  is_end_queued_ = next.is_last;
  stops_input_ = next.stops_input;
  own_trailers_ = std::move(next.trailers);
  if (std::exchange(is_head_queued_, true)) return link_.codec_->resume(id_);
  const bool has_body = !is_end_queued_ || backlog() > 0 || !own_trailers_.empty();
  if (link_.settings_.is_server) {
    link_.codec_->send_response(*this, next.head, has_body);
  } else {
    id_ = link_.codec_->send_request(*this, next.head, has_body);
  }
}

void stream::send_continue() {
  const link::guard held(link_);
  if (failure_ || is_head_queued_) return;
  link_.codec_->send_continue(id_);
  link_.wake_writer();
}

result<void> stream::await_room(duration patience) noexcept {
  if (const auto allowed = weft::detail::begin_operation("writing an HTTP/2 stream"); !allowed)
    return allowed;
  return await_backlog(small_backlog, patience);
}

result<void> stream::await_written(duration patience) noexcept {
  if (const auto taken_all = await_backlog(0, patience); !taken_all) return taken_all;
  return link_.await_write();
}

result<void> stream::await_backlog(std::size_t most, duration patience) noexcept {
  std::optional<std::size_t> mark;  // the backlog when the peer's time began
  for (time_point due = never;;) {
    link::guard held(link_);
    if (is_end_sent_) return {};
    if (failure_) return failure_;
    const std::size_t left = backlog();
    if (left <= most && (most > 0 || is_head_sent_)) {
      // The end may stay queued after its fiber has gone, and must not keep the whole body's
      // memory.
      if (is_end_queued_ && unsent_.capacity() > small_backlog)
        unsent_.erase(0, std::exchange(taken_, 0)).shrink_to_fit();
      return {};
    }
    if (!mark || left + bytes_for_patience <= *mark) {
      held.unlock();  // A simulation may turn to another core when the clock is read.
      mark = left;
      due = deadline_after(patience);
      continue;
    }
    const weft::detail::deadline_override tightened(std::min(due, current_deadline()));
    waiter self;
    if (const auto woken = writers_.wait(self, held); !woken) {
      if (woken.error() == std::errc::timed_out && current_deadline() == due) reset(reason::cancel);
      return woken;
    }
  }
}

void stream::reset(reason why) noexcept {
  const link::guard held(link_);
  give_up(errc::stream_reset, why);
  link_.wake_writer();
}

void stream::give_up(std::error_code cause, reason why) noexcept {
  if (failure_) return;
  reset_reason_ = why;
  fail(cause);
  link_.codec_->reset(id_, why);
}

void stream::drop_unsent() noexcept {
  std::string().swap(unsent_);
  taken_ = 0;
}

void stream::fail(std::error_code cause) noexcept {
  if (failure_) return;
  failure_ = cause;
  drop_unsent();
  readers_.grant_all(*link_.held_);
  writers_.grant_all(*link_.held_);
  if (handler_ != nullptr && !is_end_sent_) handler_->raise(weft::detail::stop_level::cancel);
}

void stream::open(std::shared_ptr<stream> self, std::int32_t id) noexcept {
  self_ = std::move(self);
  id_ = id;
  link_.streams_.push_back(*this);
  ++link_.open_streams_;
}

bool stream::set_handler(weft::detail::cancel_node* handler) noexcept {
  handler_ = handler;
  return !failure_;
}

bool stream::field_arrived(std::string_view name, std::string_view value) {
  const std::size_t most = link_.settings_.header_bytes;
  field_bytes_ += name.size() + value.size() + field_overhead;
  if (field_bytes_ / abusive_multiple > most) {
    give_up(weft::errc::too_long, reason::enhance_your_calm);
    link_.note_abuse();
    return false;
  }
  if (field_bytes_ > most || failure_) return true;
  if (!name.starts_with(':')) {
    (has_head_ ? trailers : head.fields).add(name, value);
  } else if (name == ":method") {
    head.method = value;
  } else if (name == ":path") {
    head.target = value;
  } else if (name == ":authority") {
    head.authority = value;
  } else if (name == ":status") {
    head.status = whole_number<int>(value).value_or(0);
  }
  return true;
}

void stream::fields_ended(bool is_last) noexcept {
  const bool is_too_long = std::exchange(field_bytes_, 0) > link_.settings_.header_bytes;
  const bool is_request = link_.settings_.is_server && !has_head_;
  if (is_too_long && !is_request) give_up(weft::errc::too_long, reason::cancel);
  if (failure_) return;
  if (!is_request && !has_head_ && head.status < 200) return head.fields.clear();
  link_.refund_frames(1);
  if (std::exchange(has_head_, true)) return;
  head.has_body = !is_last;
  head.is_too_long = is_too_long;
  readers_.grant_all(*link_.held_);
  link_.head_arrived(*this);
}

void stream::data_arrived(std::string_view bytes) {
  link_.has_heard_message_ = true;
  if (failure_) return;
  link_.refund_frames(1);
  if (discarding_since_ != never) return link_.codec_->consume(id_, bytes.size());
  received_ += bytes;
  readers_.grant_all(*link_.held_);
}

void stream::input_ended() noexcept {
  link_.has_heard_message_ = true;
  if (failure_) return;
  has_input_ended_ = true;
  readers_.grant_all(*link_.held_);
  if (link_.settings_.response_ends_request && !is_end_sent_)
    give_up(errc::stream_reset, reason::cancel);
}

stream::taken stream::take_output(std::span<char> room) noexcept {
  if (failure_) return {};
  const std::size_t count = unsent_.copy(room.data(), room.size(), taken_);
  taken_ += count;
  return {count, is_end_queued_ && backlog() == 0, own_trailers_};
}

void stream::frame_sent(bool is_last) noexcept {
  constexpr unsigned frames_paid_for = 4;
  link_.refund_frames(frames_paid_for);
  is_head_sent_ = is_head_queued_;
  is_end_sent_ = is_last;
  if (is_last) drop_unsent();
  writers_.grant_all(*link_.held_);
  if (stops_input_) stop_input();
}

bool stream::discard_input(time_point present) noexcept {
  if (has_input_ended_ || failure_) return false;
  discarding_since_ = present;
  link_.codec_->consume(id_, std::exchange(received_, {}).size());
  return true;
}

void stream::stop_input() noexcept {
  stops_input_ = true;
  if (is_end_sent_ && !has_input_ended_) give_up(errc::stream_reset, reason::no_error);
}

void stream::closed(reason why) noexcept {
  if (!failure_) reset_reason_ = why;
  if (has_input_ended_ && is_end_sent_) return lost(weft::errc::closed);
  lost(why == reason::refused_stream && !has_head_ ? errc::stream_refused : errc::stream_reset);
}

void stream::lost(std::error_code cause) noexcept {
  fail(link_.settings_.is_server || is_head_sent_ ? cause : errc::stream_refused);
  link_.wide_streams_ -= is_wide_ ? 1 : 0;
  --link_.open_streams_;
  unlink();
  link_.stream_ended(*this);
  const std::shared_ptr<stream> last_use = std::move(self_);
}

}  // namespace weft::http::detail::h2
