// Answers the request of one HTTP/2 stream, in that stream's fiber.
#pragma once

#include "net/src/http/h2/stream.hpp"
#include "net/src/http/responder.hpp"

#include <vector>

namespace weft::http::detail::h2 {

class server_link;

class server_exchange final : public responder, private body_stream {
 public:
  server_exchange(const client_context& context, server_link& owner, stream& asked);

  /// Returns the time at which it has ended.
  time_point run();

  // The rest is for gRPC, which has limits and a status of its own.

  [[nodiscard]] stream& source() noexcept { return stream_; }
  [[nodiscard]] body_share& share() noexcept { return share_; }
  [[nodiscard]] std::string& unsent_body() noexcept { return answer_.body; }
  [[nodiscard]] const limits& bounds() const noexcept { return context_.bounds; }

  /// Waits for room, and then queues the head and `bytes`. After a failure, none of them is sent.
  result<void> send_whole(std::string& bytes);

  /// They end the response. If that has no body, they are sent with its head, unless they are to be
  /// kept apart.
  std::vector<field> trailers;
  bool keeps_trailers_apart = false;

  bool has_date = true;

  /// If it is not 0, the metrics count this in place of the response's status.
  int counted_status = 0;

 private:
  result<void> flush() override;
  net::connection& switch_to(std::string_view protocol) override;
  [[nodiscard]] bool has_lost_client() noexcept override;
  body_piece read() override;
  [[nodiscard]] const std::optional<refusal>& failure() const noexcept override { return failure_; }

  void take_head();
  void limit_body(std::uint64_t most_bytes);
  void read_whole_body();
  body_piece read_piece();
  void refuse(const refusal& refused, duration taken);
  [[nodiscard]] int status_to_count(bool is_whole) const noexcept;
  void finish();
  result<void> send(std::string& bytes, bool is_last);

  server_link& link_;
  stream& stream_;

  // These belong to the fiber that reads the body.
  std::optional<refusal> failure_;
  std::uint64_t most_body_bytes_ = 0;
  std::uint64_t body_bytes_ = 0;
  bool expects_continue_ = false;

  bool is_head_queued_ = false;
};

/// Waits for `source`'s next piece while `share` holds room for a body. It fails with
/// `no_buffer_space` if the body is too slow to keep that room.
body_piece read_holding(body_share& share, stream& source);

}  // namespace weft::http::detail::h2
