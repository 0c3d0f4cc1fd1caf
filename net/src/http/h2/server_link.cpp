#include "net/src/http/h2/server_link.hpp"

#include <weft/core/cancellation.hpp>
#include <weft/core/detail/panic.hpp>
#include <weft/core/this_fiber.hpp>
#include "core/src/memory/stack_pool.hpp"
#include "net/src/http/h2/server_exchange.hpp"

#include <algorithm>

namespace weft::http::detail::h2 {
namespace {

/// Responses to requests that came together go out together, but wait no longer than this.
constexpr duration longest_output_hold = std::chrono::microseconds(100);

/// How long a server that is leaving takes requests from a client that does not confirm the notice.
constexpr duration time_to_hear_notice = std::chrono::seconds(1);

/// A request that has been answered is still taken for so long. Some versions of curl drop a
/// response that is followed at once by a reset.
constexpr duration longest_discard = std::chrono::seconds(5);

/// Past this, nothing more is read from a client until it has read something itself.
constexpr std::size_t most_queued_frames = 512;

spawn_options like_this_fiber() noexcept {
  const weft::detail::fiber_record& self = weft::detail::running_fiber("serving HTTP/2");
  return {.mobility = is_mobile() ? mobile : pinned,
          .stack_size = smallest_stack << self.memory->size_class,
          .name = "request",
          .group = this_group()};
}

}  // namespace

server_link::server_link(const client_context& context)
    : link(context.client,
           {.is_server = true,
            .most_streams = context.bounds.most_streams,
            .header_bytes = context.bounds.header_bytes,
            .control_frames_per_second = context.bounds.control_frames_per_second},
           context.bounds.write_timeout),
      context_(context),
      for_handlers_(like_this_fiber()),
      idle_since_(now()) {
  last_heard_ = idle_since_;
}

void server_link::serve() noexcept {
  const bool is_whole = run();
  handlers_.wait_for_members();
  if (!is_whole) peer_.reset();
}

void server_link::leave() noexcept {
  const time_point present = now();
  const guard held(*this);
  if (failure_) return;
  begin_leaving(present);
  wake_writer();
}

void server_link::begin_leaving(time_point present) noexcept {
  if (leaving_since_ != never) return;
  leaving_since_ = present;
  codec_->announce_leaving();
}

result<void> server_link::await_input() {
  for (;;) {
    if (!has_seen_drain_ && net::draining()) {
      has_seen_drain_ = true;
      leave();
    }
    if (!peer_.buffered().empty()) return {};
    if (has_seen_drain_) return peer_.fill_within_request();
    const result<void> filled = peer_.fill();
    if (filled.error() != weft::errc::end_of_stream || !net::draining()) return filled;
  }
}

stream& server_link::accept_stream(std::int32_t id) {
  const auto made = std::make_shared<stream>(static_cast<link&>(*this));
  made->open(made, id);
  arriving_ = made.get();
  arriving_since_ = last_heard_;
  return *made;
}

void server_link::head_arrived(stream& complete) noexcept {
  arriving_ = nullptr;
  // Only the reader runs this, so it may look at the socket's time of arrival.
  complete.head.arrived = peer_.socket().arrived().value_or(last_heard_);
  complete.unlink();
  unclaimed_.push_back(complete);
}

void server_link::stream_ended(stream& ended) noexcept {
  if (arriving_ == &ended) arriving_ = nullptr;
}

result<void> server_link::after_input() noexcept {
  start_handlers();
  for (;;) {
    guard held(*this);
    if (failure_) return failure_;
    if (arriving_ != nullptr) wake_writer_regardless();  // It has a new timeout to keep.
    const bool is_flooded = codec_->queued_frames() > most_queued_frames;
    if (unstarted_ == 0 || is_flooded) wake_writer();
    if (!is_flooded) return {};
    held.unlock();
    yield();
    if (const auto waited = await_write(); !waited) return waited;
    if (const auto allowed = check_cancelled(); !allowed) return allowed;
  }
}

std::shared_ptr<stream> server_link::claim_next() noexcept {
  const guard held(*this);
  if (unclaimed_.empty() || running_ >= settings_.most_streams) return nullptr;
  stream& next = *unclaimed_.pop_front();
  streams_.push_back(next);
  ++running_;
  ++unstarted_;
  return next.share();
}

void server_link::start_handlers() noexcept {
  while (const std::shared_ptr<stream> next = claim_next()) {
    try {
      handlers_.spawn(for_handlers_, [this, next] { answer(*next); });
    } catch (const std::exception&) {
      {
        const guard held(*this);
        --running_;
        --unstarted_;
      }
      next->reset(reason::refused_stream);
    }
  }
}

void server_link::answer(stream& asked) noexcept {
  const bool is_wanted = [&] {
    const guard held(*this);
    if (--unstarted_ == 0) wake_writer();
    return asked.set_handler(weft::detail::running_fiber("an HTTP/2 handler").obeys);
  }();
  time_point ended{};
  try {
    ended = is_wanted ? server_exchange(context_, *this, asked).run() : now();
  } catch (...) {
    weft::detail::report_unobserved("answering an HTTP/2 request", std::current_exception());
    asked.reset(reason::internal_error);
  }
  guard held(*this);
  asked.set_handler(nullptr);
  idle_since_ = std::max(idle_since_, ended);
  --running_;
  const bool discards = asked.discard_input(ended);
  may_be_discarding_ |= discards;
  if (discards || (running_ == 0 && leaving_since_ != never)) wake_writer_regardless();
  if (unclaimed_.empty()) return;
  held.unlock();
  start_handlers();
}

bool server_link::may_hold_output(time_point finished) const noexcept {
  return unstarted_ > 0 && finished < std::max(last_heard_, last_gathered_) + longest_output_hold;
}

time_point server_link::keep_time(time_point present) noexcept {
  const limits& bounds = context_.bounds;
  time_point next = never;
  const auto has_lasted = [&](duration span, time_point since) {
    const time_point end = deadline_after(span, since);
    if (end > present) next = std::min(next, end);
    return end <= present;
  };
  // No other frame can come in the middle of a head, so a slow one holds up the whole connection.
  if (arriving_ != nullptr && has_lasted(bounds.header_timeout, arriving_since_))
    codec_->terminate(reason::enhance_your_calm);
  if (std::exchange(may_be_discarding_, false)) {
    for (stream* each = streams_.front(); each != nullptr; each = streams_.after(*each)) {
      may_be_discarding_ |= each->discarding_since() != never;
      if (has_lasted(longest_discard, each->discarding_since())) each->stop_input();
    }
  }
  if (running_ == 0 && has_lasted(bounds.idle_timeout, idle_since_)) begin_leaving(present);
  if (running_ > 0 && answer_due_ == never && has_lasted(bounds.idle_timeout, last_heard_))
    probe(present, bounds.write_timeout);
  if (has_lasted(time_to_hear_notice, leaving_since_)) {
    codec_->go_away();
    // What is left are the ends of responses, which the client does not take.
    if (running_ == 0 && has_lasted(bounds.write_timeout, std::max(idle_since_, leaving_since_)))
      codec_->terminate(reason::no_error);
  }
  return next;
}

}  // namespace weft::http::detail::h2
