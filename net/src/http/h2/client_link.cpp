#include "net/src/http/h2/client_link.hpp"

#include <weft/net/http/errors.hpp>
#include <weft/net/http/limits.hpp>

#include <algorithm>

namespace weft::http::detail::h2 {
namespace {

/// gRPC's own servers close the connection of a client that pings more often than this while they
/// send nothing.
constexpr duration between_idle_pings = std::chrono::minutes(5) + std::chrono::seconds(1);

}  // namespace

client_link::client_link(std::unique_ptr<net::connection> server, const client_settings& chosen)
    : link(*server,
           {.header_bytes = chosen.header_bytes,
            .control_frames_per_second = limits().control_frames_per_second,
            .response_ends_request = chosen.response_ends_request},
           std::min(chosen.ping_after, duration::max() / 2) * 2),
      server_(std::move(server)),
      chosen_(chosen),
      last_used_(now()) {}

void client_link::serve() noexcept {
  const bool is_whole = run();
  {
    guard held(*this);
    awaiting_settings_.grant_all(held);
  }
  if (!is_whole) server_->reset();
  static_cast<void>(server_->close());
}

result<void> client_link::await_settings() noexcept {
  for (;;) {
    guard held(*this);
    if (has_settings_) return {};
    if (failure_) return last_heard_ != time_point() ? make_error_code(errc::no_http2) : failure_;
    weft::detail::waiter self;
    if (const auto woken = awaiting_settings_.wait(self, held); !woken) {
      const guard again(*this);
      fail(woken.error());
      return woken;
    }
  }
}

void client_link::settings_arrived() noexcept {
  has_settings_ = true;
  last_used_ = std::max(last_used_, last_heard_);
  awaiting_settings_.grant_all(*held_);
}

bool client_link::has_room() noexcept {
  const guard held(*this);
  return has_room_now();
}

bool client_link::takes_streams() noexcept {
  const guard held(*this);
  return !failure_ && codec_->streams_allowed() > 0;
}

bool client_link::has_ended() noexcept {
  const guard held(*this);
  return static_cast<bool>(failure_);
}

std::shared_ptr<stream> client_link::open(output first) {
  auto made = std::make_shared<stream>(static_cast<link&>(*this));
  const time_point present = now();
  const guard held(*this);
  if (!has_room_now()) return nullptr;
  made->queue(std::move(first));
  made->open(made, made->id());
  if (made->id() < 0) fail(make_error_code(std::errc::not_enough_memory));
  last_used_ = present;
  if (asked_at_ <= last_heard_) asked_at_ = present;
  wake_writer();
  return made;
}

void client_link::close_if_idle() noexcept {
  const guard held(*this);
  if (failure_ || open_streams_ > 0) return;
  codec_->go_away();
  wake_writer();
}

void client_link::stream_ended(stream& /*ended*/) noexcept {
  last_used_ = std::max({last_used_, last_heard_, last_gathered_});
}

result<void> client_link::await_input() {
  return peer_.buffered().empty() ? peer_.fill_within_request() : result<void>();
}

time_point client_link::keep_time(time_point present) noexcept {
  const bool is_idle = open_streams_ == 0 && has_settings_;
  time_point next = deadline_after(chosen_.idle_timeout, is_idle ? last_used_ : present);
  if (next <= present) {
    if (is_idle) codec_->go_away();
    next = never;
  }
  // A request that was given up in silence counts too, or a dead link would be used for ever by
  // callers with short deadlines.
  const bool is_owed_answer = open_streams_ > 0 || asked_at_ > last_heard_;
  if (!is_owed_answer || answer_due_ != never) return next;
  time_point ping_due = deadline_after(chosen_.ping_after, std::max(asked_at_, last_heard_));
  const time_point usual = ping_due;
  if (!has_heard_message_ && asked_at_ <= last_heard_) ping_due = std::max(ping_due, next_ping_);
  if (ping_due > present) {
    // A message from the server does not wake the writer, but it brings the next ping forward.
    const time_point again = usual > present ? usual : deadline_after(chosen_.ping_after, present);
    return std::min({next, ping_due, again});
  }
  probe(present, chosen_.ping_after);
  next_ping_ = present + between_idle_pings;
  return next;
}

}  // namespace weft::http::detail::h2
