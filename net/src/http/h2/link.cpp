#include "net/src/http/h2/link.hpp"

#include <weft/core/cancellation.hpp>
#include <weft/core/detail/panic.hpp>
#include <weft/core/spawn.hpp>
#include <weft/net/http/errors.hpp>

#include <algorithm>

namespace weft::http::detail::h2 {
namespace {

/// These bound the time for which the lock is held.
constexpr std::size_t largest_feed = std::size_t{8} << 10;
constexpr std::size_t largest_batch = std::size_t{64} << 10;

constexpr std::size_t batch_memory_kept = std::size_t{16} << 10;

/// Frames for the start of a connection, whatever the limit is.
constexpr double opening_frames = 16;

/// If this core has been stuck, the answer to a ping may have arrived and not been read.
constexpr duration last_chance = std::chrono::milliseconds(100);

/// A stream's fiber must not take the link's failure for its own deadline or cancellation.
std::error_code as_seen_by_streams(std::error_code cause) noexcept {
  if (cause == std::errc::timed_out || cause == std::errc::operation_canceled)
    return make_error_code(std::errc::connection_aborted);
  return cause == weft::errc::end_of_stream ? errc::incomplete : cause;
}

}  // namespace

link::link(net::connection& peer, const link_settings& settings, duration write_timeout)
    : peer_(peer),
      settings_(settings),
      codec_(make_codec(*this, settings)),
      write_timeout_(write_timeout),
      most_frames_(settings.control_frames_per_second + opening_frames),
      frames_left_(most_frames_) {}

stream& link::accept_stream(std::int32_t /*id*/) {
  weft::detail::panic("an HTTP/2 client was given a request");
}

bool link::run() noexcept {
  peer_.split();
  bool is_whole = true;
  try {
    const task<> reader = spawn({.name = "HTTP/2 input"}, [this] {
      const std::error_code end = read_all();
      const guard held(*this);
      fail(end);
    });
    is_whole = write_all();
    const guard held(*this);
    fail(errc::malformed);  // Only a broken rule ends the codec while it has streams.
  } catch (const std::exception&) {
    const guard held(*this);
    fail(make_error_code(std::errc::not_enough_memory));
  }
  peer_.rejoin();
  return is_whole;
}

std::error_code link::read_all() noexcept {
  try {
    for (;;) {
      if (const auto heard = await_input(); !heard) return heard.error();
      const std::string_view bytes = peer_.buffered().substr(0, largest_feed);
      take_in(bytes, now());
      peer_.consume(bytes.size());
      if (const auto went_on = after_input(); !went_on) return went_on.error();
      if (!peer_.buffered().empty()) peer_.between_requests();
    }
  } catch (const std::bad_alloc&) {
    return make_error_code(std::errc::not_enough_memory);
  }
}

void link::take_in(std::string_view bytes, time_point present) noexcept {
  const guard held(*this);
  if (failure_) return;
  const std::chrono::duration<double> silence = present - std::exchange(last_heard_, present);
  refund_frames(silence.count() * settings_.control_frames_per_second);
  answer_due_ = never;
  codec_->feed(bytes);
  if (frames_left_ < 0) codec_->terminate(reason::enhance_your_calm);
  // Handlers that are about to start will have the writer woken.
  if (unclaimed_.empty()) wake_writer();
}

void link::refund_frames(double count) noexcept {
  frames_left_ = std::min(frames_left_ + count, most_frames_);
}

bool link::write_all() noexcept {
  for (std::string batch;; batch.clear()) {
    const time_point present = now();
    guard held(*this);
    is_writing_ = false;
    awaiting_write_.grant_all(held);
    if (failure_) return true;
    const time_point own_look = keep_time(present);
    const time_point next_look = std::min(own_look, watch_probe(present));
    if (failure_) return true;
    codec_->gather(batch, largest_batch);
    if (batch.empty()) {
      if (codec_->is_finished()) return true;
      if (batch.capacity() > batch_memory_kept && open_streams_ == 0) std::string().swap(batch);
      const weft::detail::deadline_override until(std::min(next_look, current_deadline()));
      weft::detail::waiter self;
      const result<void> woken = writer_.wait(self, held);
      if (woken || (woken.error() == std::errc::timed_out && current_deadline() == next_look))
        continue;
      const guard again(*this);
      fail(woken.error());
      return true;
    }
    is_writing_ = true;
    last_gathered_ = present;
    held.unlock();
    const result<void> written = with_deadline(deadline_after(write_timeout_, present),
                                               [&] { return peer_.stream().write_all(batch); });
    if (!written) {
      const guard again(*this);
      fail(written.error());
      return false;
    }
  }
}

result<void> link::await_write() noexcept {
  guard held(*this);
  weft::detail::waiter self;
  return is_writing_ && !failure_ ? awaiting_write_.wait(self, held) : result<void>();
}

void link::wake_writer() noexcept {
  if (writer_.front() != nullptr && (codec_->has_output() || codec_->is_finished()))
    wake_writer_regardless();
}

void link::probe(time_point present, duration patience) noexcept {
  codec_->ping();
  answer_due_ = std::min(deadline_after(patience, present), never - duration(1));
  has_heard_message_ = is_answer_overdue_ = false;
}

time_point link::watch_probe(time_point present) noexcept {
  if (present < answer_due_) return answer_due_;
  if (std::exchange(is_answer_overdue_, true)) fail(make_error_code(std::errc::timed_out));
  return answer_due_ = present + last_chance;
}

void link::fail(std::error_code cause) noexcept {
  if (failure_) return;
  failure_ = as_seen_by_streams(cause);
  while (stream* const each = unclaimed_.front()) each->lost(failure_);
  while (stream* const each = streams_.front()) each->lost(failure_);
  awaiting_write_.grant_all(*held_);
  wake_writer_regardless();
}

}  // namespace weft::http::detail::h2
