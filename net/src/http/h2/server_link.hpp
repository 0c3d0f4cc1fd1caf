// A server's side of an HTTP/2 connection. It gives each request a fiber.
//
// A request whose head has arrived is *unclaimed* until it gets one. That is at once, unless
// `most_streams` handlers are running: those of streams that were reset may not have ended yet. So
// a client that resets its streams gains no more fibers than one that does not.
#pragma once

#include <weft/core/detail/nursery.hpp>
#include "net/src/http/h2/link.hpp"
#include "net/src/http/responder.hpp"

namespace weft::http::detail::h2 {

class server_link final : private link {
 public:
  explicit server_link(const client_context& context);

  /// Returns when the connection and all its handlers have ended.
  void serve() noexcept;

  /// Tells the client to open no more streams. Those that are on their way are still answered.
  void leave() noexcept;

 private:
  stream& accept_stream(std::int32_t id) override;
  void head_arrived(stream& complete) noexcept override;
  void stream_ended(stream& ended) noexcept override;
  result<void> await_input() override;
  result<void> after_input() noexcept override;
  time_point keep_time(time_point present) noexcept override;
  [[nodiscard]] bool may_hold_output(time_point finished) const noexcept override;

  void start_handlers() noexcept;
  std::shared_ptr<stream> claim_next() noexcept;
  void answer(stream& asked) noexcept;
  void begin_leaving(time_point present) noexcept;

  const client_context& context_;
  const spawn_options for_handlers_;
  bool has_seen_drain_ = false;  // This is the reader's.

  std::size_t running_ = 0;
  std::size_t unstarted_ = 0;         // of those
  const stream* arriving_ = nullptr;  // the stream whose head is not complete
  time_point arriving_since_;
  time_point idle_since_;
  time_point leaving_since_ = never;
  bool may_be_discarding_ = false;  // on any stream

  weft::detail::nursery handlers_{weft::detail::nursery::kind::inheriting, "HTTP/2 handlers"};
};

}  // namespace weft::http::detail::h2
