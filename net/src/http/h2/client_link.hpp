// A client's side of an HTTP/2 connection, which many fibers share.
#pragma once

#include <weft/core/spawn_options.hpp>
#include "net/src/http/h2/link.hpp"

#include <memory>

namespace weft::http::detail::h2 {

struct client_settings {
  std::size_t header_bytes = 0;
  duration idle_timeout{};
  /// A server that owes an answer is pinged after this much silence, and given up after as much
  /// again.
  duration ping_after{};
  bool response_ends_request = false;
};

/// A link serves callers of every kind, so its fiber takes nothing from the one that has made it.
constexpr spawn_options for_link_on(unsigned core) noexcept {
  return {.mobility = mobile, .core = core, .name = "HTTP/2 output", .group = default_group};
}

class client_link final : private link {
 public:
  client_link(std::unique_ptr<net::connection> server, const client_settings& chosen);

  /// A fiber of the link's own runs this, until the connection has been closed.
  void serve() noexcept;

  /// Waits until the server has shown that it speaks HTTP/2. After a failure the link ends.
  result<void> await_settings() noexcept;

  [[nodiscard]] bool has_room() noexcept;
  /// Whether it would have room if its streams ended. One that is being closed would not.
  [[nodiscard]] bool takes_streams() noexcept;
  [[nodiscard]] bool has_ended() noexcept;

  /// Begins a request. It gives null if there is no room for one, and then leaves `first.body`.
  /// The link must outlive the stream.
  std::shared_ptr<stream> open(output first);

  /// Ends the connection, unless it has a stream.
  void close_if_idle() noexcept;

 private:
  void settings_arrived() noexcept override;
  void head_arrived(stream& /*complete*/) noexcept override { has_heard_message_ = true; }
  void stream_ended(stream& /*ended*/) noexcept override;
  result<void> await_input() override;
  time_point keep_time(time_point present) noexcept override;

  [[nodiscard]] bool has_room_now() const noexcept {
    return !failure_ && open_streams_ < codec_->streams_allowed();
  }

  std::unique_ptr<net::connection> server_;
  const client_settings chosen_;
  weft::detail::waiter_list awaiting_settings_;
  bool has_settings_ = false;
  time_point last_used_;
  time_point asked_at_{};  // of the first request since the server was last heard
  time_point next_ping_{};
};

}  // namespace weft::http::detail::h2
